package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// A system is saturated once half of its firings are this many milliseconds late.
const saturated = 1000

type curve struct {
	System string
	Points []point
}

type point struct{ Load, P50, P99 float64 }

func (r row) point(measured runs) (point, bool) {
	p50, ok50 := measured.median(r.ours, "late_p50_ms")
	p99, ok99 := measured.median(r.ours, "late_p99_ms")
	return point{float64(r.ours.n), p50, p99}, ok50 && ok99
}

// curves end at the first load that saturates the system. The rows are by system, and then by load.
func curves(rows []row, kept results) (all []curve) {
	for _, r := range rows {
		p, ok := r.point(kept.rows[r.title()])
		if !ok {
			continue
		}
		if last := len(all) - 1; last < 0 || all[last].System != names[r.ours.system] {
			all = append(all, curve{names[r.ours.system], []point{p}})
		} else if points := all[last].Points; points[len(points)-1].P50 < saturated {
			all[last].Points = append(all[last].Points, p)
		}
	}
	return all
}

func writePlot(ctx context.Context, plotter, file string, all []curve) error {
	if len(all) == 0 {
		return errors.New("plot: no load has been measured")
	}
	input, err := json.Marshal(all)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "-C", plotter, "run", ".")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	svg, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("plot: %w", err)
	}
	return os.WriteFile(file, svg, 0o644)
}
