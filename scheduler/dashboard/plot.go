package dashboard

import (
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/quartzite/quartzite/scheduler"
)

// sum adds up minutes. Quantiles cannot be added, so it keeps the worst minute's.
func sum(minutes []scheduler.Activity) scheduler.Activity {
	total := scheduler.Activity{Minute: minutes[0].Minute}
	for _, m := range minutes {
		total.Succeeded, total.Failed, total.Other = total.Succeeded+m.Succeeded, total.Failed+m.Failed, total.Other+m.Other
		total.LateP50, total.LateP99 = max(total.LateP50, m.LateP50), max(total.LateP99, m.LateP99)
	}
	return total
}

// plot is drawn in a box of 100 by 100, with y growing downwards.
type plot struct {
	Minutes int // in a column
	Columns []column
	// Lines are runs of points. A column with no attempts has no lateness, and so breaks them.
	Lines  []line
	XTicks []string
	YTicks []string // from the top
	Empty  bool
}

// Rules returns the height of each of YTicks.
func (p plot) Rules() (ys []float64) {
	for i := range p.YTicks {
		ys = append(ys, 100*float64(i)/float64(len(p.YTicks)-1))
	}
	return ys
}

type column struct {
	scheduler.Activity
	X, Width float64
	Bars     []bar
}

type bar struct {
	Tone      string
	Y, Height float64
}

type line struct {
	Tone   string
	Points []point
}

type point struct{ X, Y float64 }

func plots(minutes []scheduler.Activity) (throughput, lateness plot) {
	const mostColumns = 60
	step := max(1, len(minutes)/mostColumns)
	var sums []scheduler.Activity
	var mostAttempts int64
	for chunk := range slices.Chunk(minutes, step) {
		sums = append(sums, sum(chunk))
		mostAttempts = max(mostAttempts, attemptsIn(sums[len(sums)-1]))
	}
	length := time.Duration(len(minutes)) * time.Minute
	base := plot{Minutes: step, XTicks: clockTicks(minutes[0].Minute, length, 3), Empty: mostAttempts == 0}
	throughput, lateness = base, base

	topCount := roundUp(float64(mostAttempts))
	scale := scaleUpTo(sum(minutes).LateP99)
	throughput.YTicks = []string{humanize.Commaf(topCount), humanize.Commaf(topCount / 2), "0"}
	for _, tick := range slices.Backward(scale) {
		lateness.YTicks = append(lateness.YTicks, brief(tick))
	}

	width := 100 / float64(len(sums))
	for i, a := range sums {
		c, y := column{Activity: a, X: float64(i) * width, Width: width}, 100.0
		lateness.Columns = append(lateness.Columns, c)
		for j, count := range []int64{a.Succeeded, a.Other, a.Failed} {
			if height := 100 * float64(count) / topCount; count > 0 {
				if j > 0 {
					height = max(height, 1) // one failure among thousands still shows
				}
				y -= height
				c.Bars = append(c.Bars, bar{[]string{"accent", "plain", "bad"}[j], y, height})
			}
		}
		c.X, c.Width = c.X+0.12*width, 0.76*width
		throughput.Columns = append(throughput.Columns, c)
	}
	lateness.Lines = append(
		trace(lateness.Columns, "warn", scale, func(c column) time.Duration { return c.LateP99 }),
		trace(lateness.Columns, "accent", scale, func(c column) time.Duration { return c.LateP50 })...)
	return throughput, lateness
}

func attemptsIn(a scheduler.Activity) int64 { return a.Succeeded + a.Failed + a.Other }

func trace(columns []column, tone string, scale lateScale, value func(column) time.Duration) (lines []line) {
	for i, c := range columns {
		if attemptsIn(c.Activity) == 0 {
			continue
		}
		at := point{c.X + c.Width/2, scale.y(value(c))}
		if i == 0 || attemptsIn(columns[i-1].Activity) == 0 {
			lines = append(lines, line{tone, []point{at}}) // twice, so that a lone point is drawn as a dot
		}
		lines[len(lines)-1].Points = append(lines[len(lines)-1].Points, at)
	}
	return lines
}

// lateScale is an axis of evenly spaced ticks that grow about tenfold, so that one late minute does not flatten the rest.
type lateScale []time.Duration

func scaleUpTo(top time.Duration) lateScale {
	ticks := lateScale{
		0, time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second,
		time.Minute, 10 * time.Minute, time.Hour, 24 * time.Hour,
	}
	last, _ := slices.BinarySearch(ticks, top)
	return ticks[:min(max(last+1, 3), len(ticks))]
}

func (s lateScale) y(late time.Duration) float64 {
	late = min(late, s[len(s)-1])
	height := float64(late) / float64(s[1])
	if above, _ := slices.BinarySearch(s, late); above > 1 {
		low, high := float64(s[above-1]), float64(s[above])
		height = float64(above-1) + math.Log(float64(late)/low)/math.Log(high/low)
	}
	return 100 - 100*height/float64(len(s)-1)
}

// roundUp returns the top of an axis: a round number, at least 2, whose half is whole.
func roundUp(value float64) float64 {
	if value <= 10 {
		return max(2, 2*math.Ceil(value/2))
	}
	unit := math.Pow(10, math.Floor(math.Log10(value)))
	if value <= 3*unit && unit > 10 {
		unit /= 2
	}
	return unit * math.Ceil(value/unit)
}

// clockTicks labels both ends of a stretch of time and the points that cut it into equal parts.
func clockTicks(from time.Time, length time.Duration, parts int) (labels []string) {
	for i := range parts + 1 {
		labels = append(labels, from.Add(length*time.Duration(i)/time.Duration(parts)).UTC().Format("15:04"))
	}
	return labels
}
