package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	besideRiver  = row{name: "river", ours: quartzite(1), peer: river(1), field: "turn"}
	besideQuartz = row{name: "quartz", ours: quartzite(1), peer: quartz(1), field: "turn"}
	sharing      = row{name: "sharing", ours: river(1), field: "turn"}
	alone        = row{name: "alone", ours: driver{system: "alone"}, field: "turn"}
)

// A recorder stands in for the machine. Each run's figure is its place among the turns.
type recorder struct {
	systems []string
	during  func(turn) error
}

func (r *recorder) run(_ context.Context, t turn) (figures, error) {
	r.systems = append(r.systems, t.driver.system)
	if r.during != nil {
		if err := r.during(t); err != nil {
			return nil, err
		}
	}
	return figures{"turn": float64(len(r.systems))}, nil
}

func load(t *testing.T, file string) results {
	kept, err := loadResults(file)
	require.NoError(t, err)
	return kept
}

func TestRatiosAlternateAndOtherRowsRunOnce(t *testing.T) {
	kept, machine := load(t, ""), &recorder{}
	require.NoError(t, measure(t.Context(), []row{besideRiver, besideQuartz, sharing, alone}, 2, kept, machine.run))
	assert.Equal(t, []string{"quartzite", "river", "quartz", "alone", "quartzite", "river", "quartz"}, machine.systems)
	assert.Equal(t, []figures{{"turn": 2}, {"turn": 6}}, kept.rows[sharing.title()].of(river(1)))
}

func TestFailureCostsOnlyItsRows(t *testing.T) {
	broken := errors.New("broken")
	kept, machine := load(t, ""), &recorder{during: func(t turn) error { return map[string]error{"river": broken}[t.driver.system] }}
	require.ErrorIs(t, measure(t.Context(), []row{besideRiver, besideQuartz}, 2, kept, machine.run), broken)
	assert.Equal(t, []string{"quartzite", "river", "quartz", "quartzite", "quartz"}, machine.systems)
	assert.Equal(t, outcome{ours: notMeasured}, besideRiver.outcome(kept.rows[besideRiver.title()]))
	assert.Equal(t, outcome{ours: "2.5 ²", peer: "4 ²", ratio: "0.625x"}, besideQuartz.outcome(kept.rows[besideQuartz.title()]))
}

func TestInterruptedMeasuringGoesOn(t *testing.T) {
	file, rows := filepath.Join(t.TempDir(), "results.json"), []row{besideRiver, alone}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first, second := &recorder{}, &recorder{}
	first.during = func(turn) error {
		if len(first.systems) == 5 {
			interrupt()
		}
		return nil
	}
	require.ErrorIs(t, measure(ctx, rows, 3, load(t, file), first.run), context.Canceled)
	require.NoError(t, measure(t.Context(), rows, 3, load(t, file), second.run))
	assert.Equal(t, []string{"river", "quartzite", "river"}, second.systems)
}

func TestMeasuringOneRowAgainLeavesTheOthersTheirRuns(t *testing.T) {
	kept, machine := load(t, ""), &recorder{}
	require.NoError(t, measure(t.Context(), []row{besideRiver, besideQuartz}, 1, kept, machine.run))
	delete(kept.rows, besideRiver.title())
	require.NoError(t, measure(t.Context(), []row{besideRiver}, 1, kept, machine.run))
	assert.Equal(t, []figures{{"turn": 4}}, kept.rows[besideRiver.title()].of(quartzite(1)))
	assert.Equal(t, []figures{{"turn": 1}}, kept.rows[besideQuartz.title()].of(quartzite(1)))
}

func TestOtherFileIsNotTakenForResults(t *testing.T) {
	file := filepath.Join(t.TempDir(), "table.md")
	require.NoError(t, os.WriteFile(file, []byte("# Performance\n"), 0o600))
	_, err := loadResults(file)
	assert.ErrorContains(t, err, file)
}

func TestTitlesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, r := range (options{}).chosen() {
		assert.False(t, seen[r.title()], r.title())
		seen[r.title()] = true
	}
}
