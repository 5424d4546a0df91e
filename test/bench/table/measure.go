package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/quartzite/quartzite/test/dbtest"
)

// A contest is one workload on one database. The drivers of all its rows take turns.
type contest struct {
	engine   dbtest.Engine
	workload string
}

// A turn is one run of a driver.
type turn struct {
	contest
	driver driver
}

func (t turn) String() string { return fmt.Sprintf("%s %s: %s", t.engine, t.workload, t.driver) }

// measure makes the runs that the rows still lack. A driver that fails gets no further turn.
func measure(ctx context.Context, rows []row, rounds int, kept results, run func(context.Context, turn) (figures, error)) (failures error) {
	failed := map[turn]bool{}
	for _, turns := range contests(rows) {
		for round := range rounds {
			for _, t := range turns {
				lacking := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
					return !slices.Contains(r.turns(), t) || len(kept.rows[r.title()].of(t.driver)) > round
				})
				if failed[t] || !slices.ContainsFunc(lacking, func(r row) bool { return round == 0 || r.isRatio() }) {
					continue
				}
				measured, err := run(ctx, t)
				if ctx.Err() != nil {
					return errors.Join(failures, context.Cause(ctx))
				}
				if err != nil {
					log.Printf("%s: %v", t, err)
					failed[t], failures = true, errors.Join(failures, fmt.Errorf("%s: %w", t, err))
					continue
				}
				for _, r := range lacking {
					kept.add(r, t.driver, measured)
				}
				if err := kept.save(); err != nil {
					return errors.Join(failures, err)
				}
			}
		}
	}
	return failures
}

// contests returns one round of each contest, in the order of the rows.
func contests(rows []row) (all [][]turn) {
	for _, r := range rows {
		for _, t := range r.turns() {
			i := slices.IndexFunc(all, func(turns []turn) bool { return turns[0].contest == t.contest })
			if i < 0 {
				all = append(all, []turn{t})
			} else if !slices.Contains(all[i], t) {
				all[i] = append(all[i], t)
			}
		}
	}
	return all
}
