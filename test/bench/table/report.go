package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

const header = `| Database | Row | Figure | Quartzite | Peer | Ratio | Target | Met |
|---|---|---|--:|--:|--:|---|---|`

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

// figures are the numbers of one run's JSON line.
type figures map[string]float64

// results hold each driver's runs.
type results map[driver][]figures

func (r results) median(d driver, field string) (float64, error) {
	var values []float64
	for _, run := range r[d] {
		value, ok := run[field]
		if !ok {
			return 0, fmt.Errorf("%s printed no %s", d.system, field)
		}
		values = append(values, value)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, nil
}

func (r row) report(measured results) (string, error) {
	ours, err := measured.median(r.ours, r.field)
	if err != nil {
		return "", err
	}
	var (
		peer                 float64
		peerCell, ratio, met string
	)
	if r.peer != noPeer {
		if peer, err = measured.median(r.peer, r.field); err != nil {
			return "", err
		}
		peerCell, ratio = r.peer.system+" "+number(peer), number(ours/peer)+"x"
	}
	if r.target.met != nil {
		met = "**no**"
		if r.target.met(ours, peer) {
			met = "yes"
		}
	}
	return r.line(number(ours), peerCell, ratio, met), nil
}

func (r row) line(ours, peer, ratio, met string) string {
	return "| " + strings.Join([]string{string(r.engine), r.name, "`" + r.field + "`", ours, peer, ratio, r.target.text, met}, " | ") + " |"
}

func number(value float64) string {
	if value >= 100 {
		return humanize.Commaf(math.Round(value))
	}
	return fmt.Sprintf("%.3g", value)
}
