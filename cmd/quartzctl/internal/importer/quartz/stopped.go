package quartz

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"
)

// grace is how much longer than its interval a node must miss its check-in to count as stopped. Quartz's nodes give
// each other the same.
const grace = 7500 * time.Millisecond

var errRunning = errors.New("the cut-over is refused")

type checkIn struct {
	at       time.Time
	interval time.Duration
}

// Watch is how [Database.ReadStopped] makes sure that Quartz has stopped.
type Watch struct {
	// Vouched is the user's word that it has, without which a scheduler that does not check in is refused.
	Vouched bool
	// Reading is Read's progress, and Waiting hears how long the watch has to go.
	Reading func(rows int)
	Waiting func(left time.Duration)
}

// ReadStopped is Read for a cut-over. A node that stops leaves its check-in behind, and its clock may be wrong, so this
// goes by no stored time: it watches the tables stand still for a check-in interval and the grace.
func (d *Database) ReadStopped(ctx context.Context, watch Watch) (*Definitions, error) {
	before, err := d.Read(ctx, watch.Reading)
	if err != nil {
		return nil, err
	}
	var interval time.Duration
	var covered time.Time // the latest that a node which checks in can have fired
	for _, node := range before.checkIns {
		interval = max(interval, node.interval)
		if until := node.at.Add(node.interval + grace); until.After(covered) {
			covered = until
		}
	}
	if !watch.Vouched && (covered.IsZero() || slices.ContainsFunc(before.triggers, func(t quartzTrigger) bool { return t.last.After(covered) })) {
		return nil, fmt.Errorf("%w: this Quartz is not clustered, so it writes no check-ins that would show whether it runs; "+
			"stop it, then add --quartz-stopped", errRunning)
	}
	for deadline := time.Now().Add(interval + grace); time.Now().Before(deadline); {
		watch.Waiting(time.Until(deadline))
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
		if err := d.refuseCheckIns(ctx, before.checkIns); err != nil {
			return nil, err
		}
	}
	after, err := d.Read(ctx, watch.Reading)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(before.triggers, after.triggers, standsStill) || !slices.Equal(before.firings, after.firings) {
		return nil, fmt.Errorf("%w: something is still firing or changing Quartz's triggers; stop it first", errRunning)
	}
	return after, d.refuseCheckIns(ctx, before.checkIns)
}

func standsStill(a, b quartzTrigger) bool {
	return a.key == b.key && a.state == b.state && a.next.Equal(b.next) && a.last.Equal(b.last)
}

// refuseCheckIns fails if a node has checked in since some check-ins were read.
func (d *Database) refuseCheckIns(ctx context.Context, known map[string]checkIn) error {
	var live []string
	err := d.read(ctx, func(tx *sql.Tx) error {
		return d.eachOwn(ctx, tx, "scheduler_state", func(r *row) {
			if name := r.text("instance_name"); !readCheckIn(r).at.Equal(known[name].at) {
				live = append(live, name)
			}
		})
	})
	if len(live) > 0 {
		return fmt.Errorf("%w: Quartz's node %q still checks in; shut every node down first", errRunning, live[0])
	}
	return err
}
