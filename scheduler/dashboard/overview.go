package dashboard

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/quartzite/quartzite/scheduler"
)

// span is how much time a page covers.
type span struct {
	Name    string
	Choices []string
	length  time.Duration
}

func spanOf(r *http.Request, byDefault string) (span, error) {
	s := span{Name: cmp.Or(r.URL.Query().Get("span"), byDefault), Choices: []string{"15m", "1h", "6h", "24h"}}
	if !slices.Contains(s.Choices, s.Name) {
		return s, invalid("span", "%.20q is not one of %v", s.Name, s.Choices)
	}
	s.length, _ = time.ParseDuration(s.Name) // every choice parses
	return s, nil
}

type overview struct {
	scheduler.Status
	Span                 span
	Total                scheduler.Activity
	Busy, Workers        int
	Throughput, Lateness plot
	Upcoming             []scheduler.Trigger
}

func (h *handler) overviewPage(r *http.Request) (p page, err error) {
	var view overview
	if view.Span, err = spanOf(r, "1h"); err != nil {
		return p, err
	}
	if view.Status, err = h.client.Status(r.Context()); err != nil {
		return p, err
	}
	minutes, err := h.client.Activity(r.Context(), int(view.Span.length.Minutes()))
	if err != nil {
		return p, err
	}
	for _, node := range view.Nodes {
		if node.State != scheduler.NodeDead && node.State != scheduler.NodeCutOff {
			view.Busy, view.Workers = view.Busy+node.Busy, view.Workers+node.Workers
		}
	}
	view.Total = sum(minutes)
	view.Throughput, view.Lateness = plots(minutes)
	view.Upcoming, err = h.client.Triggers().Upcoming(r.Context(), view.Now.AddDate(1, 0, 0), 5)
	return page{template: "overview", Title: "Overview", Section: "Overview", Live: true, Data: view}, err
}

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
	Step    string // the time that a column covers
	Columns []column
	// Lines are runs of points. A column with no attempts has no lateness, and so breaks them.
	Lines  []line
	XTicks []string
	YTicks []string // from the top
	Empty  bool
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
	base := plot{Step: brief(time.Duration(step) * time.Minute), XTicks: clockTicks(minutes[0].Minute, length, 3), Empty: mostAttempts == 0}
	throughput, lateness = base, base

	topCount := roundUp(float64(mostAttempts))
	topLate := time.Duration(roundUp(sum(minutes).LateP99.Seconds()*1000)) * time.Millisecond
	throughput.YTicks = []string{humanize.Commaf(topCount), humanize.Commaf(topCount / 2), "0"}
	lateness.YTicks = []string{brief(topLate), brief(topLate / 2), "0"}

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
		trace(lateness.Columns, "warn", topLate, func(c column) time.Duration { return c.LateP99 }),
		trace(lateness.Columns, "accent", topLate, func(c column) time.Duration { return c.LateP50 })...)
	return throughput, lateness
}

func attemptsIn(a scheduler.Activity) int64 { return a.Succeeded + a.Failed + a.Other }

func trace(columns []column, tone string, top time.Duration, value func(column) time.Duration) (lines []line) {
	for i, c := range columns {
		if attemptsIn(c.Activity) == 0 {
			continue
		}
		at := point{c.X + c.Width/2, 100 - 100*float64(value(c))/float64(top)}
		if i == 0 || attemptsIn(columns[i-1].Activity) == 0 {
			lines = append(lines, line{tone, []point{at}}) // twice, so that a lone point is drawn as a dot
		}
		lines[len(lines)-1].Points = append(lines[len(lines)-1].Points, at)
	}
	return lines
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
