package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// figures are the numbers of one run's JSON line.
type figures map[string]float64

func parseFigures(line []byte) (figures, error) {
	var fields map[string]any
	if err := json.Unmarshal(line, &fields); err != nil {
		return nil, fmt.Errorf("read the JSON line: %w", err)
	}
	run := figures{}
	for name, value := range fields {
		if figure, ok := value.(float64); ok && name != "n" {
			run[name] = figure
		}
	}
	return run, nil
}

// runs hold one row's figures, by driver.
type runs map[string][]figures

func (r runs) of(d driver) []figures { return r[d.String()] }

// median reports false unless there are runs, and each has the field.
func (r runs) median(d driver, field string) (float64, bool) {
	var values []float64
	for _, run := range r.of(d) {
		value, ok := run[field]
		if !ok {
			return 0, false
		}
		values = append(values, value)
	}
	if len(values) == 0 {
		return 0, false
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}

// results are kept by row, although rows share runs, so that measuring one row again leaves every
// other with the runs that took turns with its own.
type results struct {
	file string          // empty to keep nothing
	rows map[string]runs // by title
}

func loadResults(file string) (results, error) {
	r := results{file, map[string]runs{}}
	if file == "" {
		return r, nil
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, r.save()
	}
	if err == nil {
		err = json.Unmarshal(text, &r.rows)
	}
	if err != nil {
		return r, fmt.Errorf("read %s: %w", file, err)
	}
	return r, nil
}

func (r results) add(to row, d driver, run figures) {
	if r.rows[to.title()] == nil {
		r.rows[to.title()] = runs{}
	}
	own := r.rows[to.title()]
	own[d.String()] = append(own.of(d), run)
}

func (r results) save() error {
	if r.file == "" {
		return nil
	}
	text, err := json.MarshalIndent(r.rows, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.file+".new", text, 0o644); err != nil {
		return err
	}
	return os.Rename(r.file+".new", r.file)
}
