package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func TestPeersAreComparedByMedians(t *testing.T) {
	measured := runs{
		"quartzite 10": {{"rate": 90000}, {"rate": 10}, {"rate": 6000}},
		"river 10":     {{"rate": 1000}, {"rate": 9000}, {"rate": 2000}},
	}
	for _, c := range []struct {
		peer   driver
		target target
		want   string
	}{
		{river(10), ratioAtLeast(3), "River 2,000 | 3x | ≥ 3x"},
		{river(10), ratioAtLeast(3.1), "River 2,000 | 3x | ≥ 3.1x, **not met**"},
		{river(10), ratioAtMost(0.2), "River 2,000 | 3x | ≤ 0.2x, **not met**"},
		{river(10), target{}, "River 2,000 | 3x | "},
		{noPeer, atMost(6000), " |  | ≤ 6000"},
	} {
		cells := peerCells(row{"peers", "Burst", dbtest.SQLite, "burst", quartzite(10), c.peer, "rate", c.target}, measured)
		assert.Equal(t, "| Database | Measure | Quartzite | Peer | Ratio | Target |\n|---|---|--:|--:|--:|--:|\n"+
			"| SQLite | Burst | 6,000 | "+c.want+" |\n", markdown("Database | Measure", cells))
	}
}

func TestMissingFigureDoesNotPassAsZero(t *testing.T) {
	run, err := parseFigures([]byte(`{"system":"quartzite","n":1,"late_p50_ms":0.5}` + "\n"))
	require.NoError(t, err)
	assert.Equal(t, figures{"late_p50_ms": 0.5}, run)
	r := row{ours: quartzite(1), field: "late_p99_ms", target: atMost(1)}
	assert.Equal(t, outcome{ours: notMeasured}, r.outcome(runs{"quartzite 1": {run}}))
}

func TestReportHasOnlyTheRowsThatWereChosen(t *testing.T) {
	on := func(engine dbtest.Engine) row {
		return row{name: "Scan", engine: engine, ours: quartzite(1), field: "rate"}
	}
	kept := results{rows: map[string]runs{on(dbtest.Postgres).title(): {"quartzite 1": {{"rate": 7}}}, on(dbtest.MySQL).title(): {}}}
	assert.Equal(t, legend+`
## Features

A note.

| Measure | PostgreSQL | MySQL |
|---|--:|--:|
| Scan | 7 ¹ | **not measured** |
`, report([]section{
		{"Features", "A note.", "Measure", []row{on(dbtest.Postgres), on(dbtest.MySQL), on(dbtest.SQLite)}, engineCells},
		{"Others", "", "Measure", []row{on(dbtest.MariaDB)}, engineCells},
	}, kept))
}

func TestOnlyCallsThatGrowAreListed(t *testing.T) {
	cells := callCells(row{engine: dbtest.SQLite, ours: quartzite(9), peer: quartzite(1)}, runs{
		"quartzite 1": {{"Get": 0.1, "List": 1, "Pause of everything": 2, "quartzctl status": 20}},
		"quartzite 9": {{"Get": 0.9, "List": 80, "Pause of everything": 50, "quartzctl status": 30}},
	})
	assert.Equal(t, `| Measure | SQLite |
|---|--:|
| Calls and commands that do not grow | 2 of 4 ¹ |
| The slowest such call, ms | 0.9 |
| The slowest such command, ms | 30 |
| List, ms | 1 → 80, **not met** |
| Pause of everything, ms | 2 → 50 |
`, markdown("Measure", cells))
}

func TestCurvesEndWhereTheSystemSaturates(t *testing.T) {
	kept, rows := load(t, ""), latenessRows()
	late := map[driver]float64{river(100): 5, river(1000): 6, quartz(100): 1, quartz(300): 4000, quartz(1000): 9000}
	for _, r := range rows {
		if p50, ok := late[r.ours]; ok {
			kept.add(r, r.ours, figures{"late_p50_ms": p50, "late_p99_ms": 2 * p50})
		}
	}
	assert.Equal(t, []curve{
		{"River", []point{{100, 5, 10}, {1000, 6, 12}}},
		{"Quartz", []point{{100, 1, 2}, {300, 4000, 8000}}},
	}, curves(rows, kept))
}
