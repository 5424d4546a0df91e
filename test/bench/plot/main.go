// Command plot reads curves of lateness against load as JSON, and writes them as an SVG picture.
// It is a module of its own, so that the library does not depend on a plotter.
package main

import (
	"encoding/json"
	"fmt"
	"image/color"
	"io"
	"log"
	"math"
	"os"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Quartz can fire early, which a logarithmic axis cannot show.
const leastMilliseconds = 0.1

var looks = []draw.GlyphStyle{
	{Color: color.RGBA{R: 0, G: 114, B: 178, A: 255}, Radius: 3, Shape: draw.CircleGlyph{}},
	{Color: color.RGBA{R: 213, G: 94, B: 0, A: 255}, Radius: 3, Shape: draw.BoxGlyph{}},
	{Color: color.Gray{Y: 70}, Radius: 3, Shape: draw.PyramidGlyph{}},
}

type curve struct {
	System string
	Points []struct{ Load, P50, P99 float64 }
}

func main() {
	log.SetFlags(0)
	if err := convert(os.Stdout, os.Stdin); err != nil {
		log.Fatal("plot: ", err)
	}
}

func convert(svg io.Writer, input io.Reader) error {
	var curves []curve
	if err := json.NewDecoder(input).Decode(&curves); err != nil {
		return fmt.Errorf("read the curves: %w", err)
	}
	plot.DefaultFont.Variant = "Sans"
	p := plot.New()
	p.Title.Text = "Lateness against load on PostgreSQL"
	p.X.Label.Text, p.Y.Label.Text = "Firings due each second", "Lateness, ms"
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 190}, color.Gray{Y: 190}
	p.Add(grid)
	for i, c := range curves {
		if err := add(p, c, looks[i%len(looks)]); err != nil {
			return err
		}
	}
	const margin = 1.2
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decades)
		axis.Min, axis.Max = math.Pow(10, math.Floor(math.Log10(axis.Min)))/margin, math.Pow(10, math.Ceil(math.Log10(axis.Max)))*margin
	}
	p.Legend.Top, p.Legend.Left, p.Legend.ThumbnailWidth = true, true, 30
	p.Legend.TextStyle.Font.Size, p.Legend.Padding, p.Legend.XOffs = 10, 4, 8
	p.Title.Padding = 8
	picture, err := p.WriterTo(8*vg.Inch, 5*vg.Inch, "svg")
	if err != nil {
		return err
	}
	_, err = picture.WriteTo(svg)
	return err
}

func add(p *plot.Plot, c curve, look draw.GlyphStyle) error {
	var p50, p99 plotter.XYs
	for _, point := range c.Points {
		p50 = append(p50, plotter.XY{X: point.Load, Y: max(point.P50, leastMilliseconds)})
		p99 = append(p99, plotter.XY{X: point.Load, Y: max(point.P99, leastMilliseconds)})
	}
	for _, percentile := range []struct {
		name   string
		points plotter.XYs
		dashes []vg.Length
	}{{"p99", p99, nil}, {"p50", p50, []vg.Length{3, 3}}} {
		line, marks, err := plotter.NewLinePoints(percentile.points)
		if err != nil {
			return err
		}
		line.Color, line.Width, line.Dashes = look.Color, 1.5, percentile.dashes
		marks.GlyphStyle = look
		p.Add(line, marks)
		p.Legend.Add(c.System+" "+percentile.name, line, marks)
	}
	return nil
}

// decades labels powers of ten as 10,000 rather than 1e+04.
func decades(low, high float64) []plot.Tick {
	ticks := plot.LogTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = message.NewPrinter(language.English).Sprint(tick.Value)
		}
	}
	return ticks
}
