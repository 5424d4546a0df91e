package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	notMeasured = "**not measured**"
	notMet      = ", **not met**"
	legend      = "Figures are medians of alternating runs; ¹ marks a single run, and ² the mean of two.\n"
)

var names = map[string]string{
	"postgres": "PostgreSQL", "mariadb": "MariaDB", "mysql": "MySQL", "sqlite": "SQLite",
	"quartzite": "Quartzite", "river": "River", "quartz": "Quartz",
}

// A section is one Markdown table. Its lines and columns come in the order of their first cells.
type section struct {
	heading, note string
	labels        string // the heads of the columns that name a line
	rows          []row
	cells         func(row, runs) []cell
}

type cell struct{ line, column, text string }

// report leaves out the rows that were never chosen.
func report(sections []section, kept results) string {
	var text strings.Builder
	for _, s := range sections {
		var cells []cell
		for _, r := range s.rows {
			if measured, ok := kept.rows[r.title()]; ok {
				cells = append(cells, s.cells(r, measured)...)
			}
		}
		if len(cells) > 0 {
			fmt.Fprintf(&text, "\n## %s\n\n%s\n\n%s", s.heading, s.note, markdown(s.labels, cells))
		}
	}
	return legend + text.String()
}

func markdown(labels string, cells []cell) string {
	var lines, columns []string
	texts := map[[2]string]string{}
	for _, c := range cells {
		if !slices.Contains(lines, c.line) {
			lines = append(lines, c.line)
		}
		if !slices.Contains(columns, c.column) {
			columns = append(columns, c.column)
		}
		texts[[2]string{c.line, c.column}] = c.text
	}
	var table strings.Builder
	fmt.Fprintf(&table, "| %s | %s |\n", labels, strings.Join(columns, " | "))
	fmt.Fprintf(&table, "|%s%s\n", strings.Repeat("---|", 1+strings.Count(labels, "|")), strings.Repeat("--:|", len(columns)))
	for _, line := range lines {
		fmt.Fprintf(&table, "| %s |", line)
		for _, column := range columns {
			fmt.Fprintf(&table, " %s |", texts[[2]string{line, column}])
		}
		table.WriteString("\n")
	}
	return table.String()
}

// A target judges Quartzite's median, alone or beside the peer's.
type target struct {
	text string
	met  func(ours, peer float64) bool
}

func ratioAtLeast(bound float64) target {
	return target{fmt.Sprintf("≥ %gx", bound), func(ours, peer float64) bool { return ours >= bound*peer }}
}

func ratioAtMost(bound float64) target {
	return target{fmt.Sprintf("≤ %gx", bound), func(ours, peer float64) bool { return ours <= bound*peer }}
}

func atMost(bound float64) target {
	return target{fmt.Sprintf("≤ %g", bound), func(ours, _ float64) bool { return ours <= bound }}
}

// An outcome is a row's result as text. What does not apply is empty.
type outcome struct{ ours, peer, ratio, verdict string }

func (r row) outcome(measured runs) outcome {
	ours, ok := measured.median(r.ours, r.field)
	peer, peerOK := measured.median(r.peer, r.field)
	if !ok || r.peer != noPeer && !peerOK {
		return outcome{ours: notMeasured}
	}
	o := outcome{ours: number(ours) + mark(measured.of(r.ours))}
	if r.peer != noPeer {
		o.peer, o.ratio = number(peer)+mark(measured.of(r.peer)), number(ours/peer)+"x"
	}
	if r.target.met != nil && !r.target.met(ours, peer) {
		o.verdict = notMet
	}
	return o
}

func mark(runs []figures) string { return map[int]string{1: " ¹", 2: " ²"}[len(runs)] }

func number(value float64) string {
	if value >= 100 {
		return humanize.Commaf(math.Round(value))
	}
	return fmt.Sprintf("%.3g", value)
}

func peerCells(r row, measured runs) []cell {
	o, line := r.outcome(measured), names[string(r.engine)]+" | "+r.name
	if o.peer != "" {
		o.peer = names[r.peer.system] + " " + o.peer
	}
	return []cell{{line, "Quartzite", o.ours}, {line, "Peer", o.peer}, {line, "Ratio", o.ratio}, {line, "Target", r.target.text + o.verdict}}
}

func loadCells(r row, measured runs) []cell {
	text := notMeasured
	if p, ok := r.point(measured); ok {
		text = number(p.P50) + " / " + number(p.P99) + mark(measured.of(r.ours))
	}
	return []cell{{names[r.ours.system], number(float64(r.ours.n)), text}}
}

func growthCells(r row, measured runs) []cell {
	o := r.outcome(measured)
	if r.workload == "burst" {
		return []cell{{r.name, "Burst, firings/s", o.ours}, {r.name, "Plain burst", o.peer}, {r.name, "Ratio", o.ratio + o.verdict}}
	}
	return []cell{{r.name, "Lateness p99, ms", o.ours + o.verdict}}
}

func targetCells(r row, measured runs) []cell {
	o := r.outcome(measured)
	return []cell{{r.name, "Result", o.ours}, {r.name, "Target", r.target.text + o.verdict}}
}

func engineCells(r row, measured runs) []cell {
	return []cell{{r.name, names[string(r.engine)], r.outcome(measured).ours}}
}

// grows allows for noise, which is small beside a scan of the larger tables.
func grows(small, large float64) bool { return large > 2*small && large > small+5 }

// callCells sum up the calls that do not grow with the tables, and list those that do.
func callCells(r row, measured runs) []cell {
	const counted = "Calls and commands that do not grow"
	column := names[string(r.engine)]
	if len(measured.of(r.ours)) == 0 || len(measured.of(r.peer)) == 0 {
		return []cell{{counted, column, notMeasured}}
	}
	var (
		all     = slices.Sorted(maps.Keys(measured.of(r.ours)[0]))
		growing []cell
		slowest = map[bool]float64{} // by whether it is a command
	)
	for _, name := range all {
		large, _ := measured.median(r.ours, name)
		small, _ := measured.median(r.peer, name)
		if !grows(small, large) {
			command := strings.HasPrefix(name, "quartzctl ")
			slowest[command] = max(slowest[command], large)
			continue
		}
		text := number(small) + " → " + number(large)
		if !strings.HasSuffix(name, " of everything") { // neither a single key nor a page
			text += notMet
		}
		growing = append(growing, cell{name + ", ms", column, text})
	}
	return append([]cell{
		{counted, column, fmt.Sprintf("%d of %d%s", len(all)-len(growing), len(all), mark(measured.of(r.ours)))},
		{"The slowest such call, ms", column, number(slowest[false])},
		{"The slowest such command, ms", column, number(slowest[true])},
	}, growing...)
}
