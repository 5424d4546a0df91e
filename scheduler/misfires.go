package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Misfires is a client's view of the slots that did not fire.
type Misfires struct{ c *Client }

// Misfire records a stretch of one trigger's slots that will never fire, or a follow-up that did not start.
// A trigger that stays stuck for one reason extends one record. Its times are in UTC.
type Misfire struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Job     string `json:"job,omitzero"`
	Trigger string `json:"trigger,omitzero"`
	// First and Last are slots, and Count is how many there are from one to the other.
	First  time.Time     `json:"first"`
	Last   time.Time     `json:"last"`
	Count  int64         `json:"count"`
	Reason MisfireReason `json:"reason"`
	// Detail is the policy that dropped the slots, or what a follow-up lacked.
	Detail     string    `json:"detail,omitzero"`
	RecordedAt time.Time `json:"recorded_at"`

	position cursor
}

// Cursor returns the MisfireFilter.After with which a listing goes on after this record.
func (m Misfire) Cursor() string { return m.position.String() }

// MisfireReason is why slots did not fire.
type MisfireReason string

// The reasons for a misfire.
const (
	// MisfireLate means that no node took them in time: none was running, able or free.
	MisfireLate MisfireReason = model.MissedLate
	// MisfireOverlap means that the job was still busy with an earlier firing.
	MisfireOverlap MisfireReason = model.MissedOverlap
	// MisfirePaused means that they fell inside a pause or a retirement.
	MisfirePaused MisfireReason = model.MissedPaused
	// MisfireChanged means that they were overdue when the schedule or its calendar changed.
	MisfireChanged MisfireReason = model.MissedChanged
	// MisfireDeleted means that they were overdue when the trigger was deleted, or ended by its handler.
	MisfireDeleted MisfireReason = model.MissedDeleted
	// MisfireJoin means that one of the jobs that this one follows did not succeed for the slot.
	MisfireJoin MisfireReason = model.MissedJoin
)

func readMisfire(row *jobstore.Misfire) Misfire {
	return Misfire{
		ID: fmt.Sprintf("%016x", uint64(row.ID)), Kind: row.Kind, Job: row.Job, Trigger: row.Trigger,
		First: row.First.Time(), Last: row.Last.Time(), Count: row.Count,
		Reason: MisfireReason(row.Reason), Detail: row.Detail, RecordedAt: row.Recorded.Time(),
		position: cursor{Position: jobstore.Position{At: row.Recorded, ID: row.ID}},
	}
}

// MisfireFilter selects misfires. Zero fields do not filter.
type MisfireFilter struct {
	Job     string
	Trigger string
	// Prefix is of the job's key or the trigger's.
	Prefix string
	Kind   string
	Reason MisfireReason
	// From and To bound RecordedAt, inclusively.
	From, To time.Time
	// After is the Cursor of the record after which the listing starts.
	After string
	// Limit ends the listing after that many. By default there is none.
	Limit int
}

// List yields misfires, the most recently recorded first.
func (m Misfires) List(ctx context.Context, f MisfireFilter) iter.Seq2[Misfire, error] {
	after, check := parseCursor(f.After)
	if reasons := []MisfireReason{MisfireLate, MisfireOverlap, MisfirePaused, MisfireChanged, MisfireDeleted, MisfireJoin}; f.Reason != "" && !slices.Contains(reasons, f.Reason) {
		check = invalid("reason", "%.40q is not one of %v", f.Reason, reasons)
	}
	return listing(ctx, m.c, f.Limit, cmp.Or(check, checkFilter(f.Job, f.Trigger, f.Prefix, f.Kind)), func() pager[Misfire] {
		filter := jobstore.MisfireFilter{
			Subject: jobstore.Subject{Kind: f.Kind, Job: f.Job, Trigger: f.Trigger, Prefix: f.Prefix},
			Reason:  string(f.Reason), From: jobstore.InstantOf(f.From), To: jobstore.InstantOf(f.To), After: after.Position,
		}
		return func(ctx context.Context, d *engine.Desk, size int) (page[Misfire], error) {
			filter.Limit = size
			rows, err := d.Misfires().List(ctx, filter)
			records := engine.Map(rows, readMisfire)
			if len(records) > 0 {
				filter.After = records[len(records)-1].position.Position
			}
			return page[Misfire]{records, len(rows) == size}, err
		}
	})
}

// Get returns a misfire by its ID, or [ErrNotFound].
func (m Misfires) Get(ctx context.Context, id string) (Misfire, error) {
	number, err := strconv.ParseUint(id, 16, 64)
	if err != nil {
		return Misfire{}, invalid("misfire id", "%.40q is not 16 hexadecimal digits", id)
	}
	return engine.Query(ctx, m.c.engine, func(ctx context.Context, d *engine.Desk) (Misfire, error) {
		rows, err := d.Misfires().Get(ctx, []int64{int64(number)}, jobstore.NoLock)
		if err != nil || len(rows) == 0 {
			return Misfire{}, cmp.Or(err, model.NotFound("misfire", id))
		}
		return readMisfire(&rows[0]), nil
	})
}
