package scheduler

import (
	"context"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Activity is what the whole cluster did in one minute.
type Activity struct {
	Minute time.Time
	// Succeeded, Failed and Other count attempts, by the minute in which they were stored.
	Succeeded, Failed, Other int64
	// LateP50 and LateP99 bound how late their starts were, to within a factor of 1.5.
	LateP50, LateP99 time.Duration
}

// Activity returns one element for each of the last minutes, up to a day's, oldest first. Nodes store their
// counts every two leases, so the last minute is incomplete and a crash loses a few. Its cost does not grow
// with the history.
func (c *Client) Activity(ctx context.Context, minutes int) ([]Activity, error) {
	if minutes < 1 || minutes > 24*60 {
		return nil, invalid("number of minutes", "%d is not from 1 to 1440", minutes)
	}
	return engine.Query(ctx, c.engine, func(ctx context.Context, d *engine.Desk) ([]Activity, error) {
		clock, err := d.Clock(ctx)
		if err != nil {
			return nil, err
		}
		first, tallies := model.Minute(clock.Now).Add(-time.Duration(minutes-1)*time.Minute), make([]model.Tally, minutes)
		filter := jobstore.EntryFilter{Page: jobstore.Page{After: model.TallyKey(first, "")}}
		err = d.EachEntry(ctx, jobstore.Tallies, filter, func(entries []jobstore.Entry) error {
			for _, entry := range entries {
				if i := int(entry.At.Sub(first) / time.Minute); i >= 0 && i < minutes {
					tally, _ := model.Decode[model.Tally](entry.Value)
					tallies[i].Add(&tally)
				}
			}
			return nil
		})
		activity := make([]Activity, minutes)
		for i, t := range tallies {
			activity[i] = Activity{first.Add(time.Duration(i) * time.Minute).Time(), t.Succeeded, t.Failed, t.Other, t.Quantile(0.5), t.Quantile(0.99)}
		}
		return activity, err
	})
}
