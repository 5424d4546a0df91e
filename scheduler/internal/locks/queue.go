// Package locks implements named locks. Each name has one entry that holds a queue of requests, whose
// first is the holder. A request for several names joins all their queues in one transaction, so any
// two requests stand in the same order everywhere, and none can deadlock.
//
// A request stays alive by beating. Like a node, it is given up only by someone who has watched it
// stand still for its whole lease, so that a step of the database's clock takes no lock away.
package locks

import (
	"context"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Request is one place in a lock's queue. Its JSON is stored.
type Request struct {
	ID     int64            `json:"id"`
	Holder string           `json:"holder"`
	Lease  time.Duration    `json:"lease"`
	Beat   int64            `json:"beat"`
	BeatAt jobstore.Instant `json:"beat_at"`
	Since  jobstore.Instant `json:"since"`
	// Token is set once the lock is granted.
	Token int64 `json:"token,omitzero"`
	// Until is the end of the minimum hold.
	Until jobstore.Instant `json:"until,omitzero"`
	// Done says that only the minimum hold is left.
	Done    bool `json:"done,omitzero"`
	Revoked bool `json:"revoked,omitzero"`

	suspect bool // by the database's clock, its lease has run out
}

// Queue is the requests for one name, in order.
type Queue struct {
	Name     string
	Requests []Request
}

// ReadQueue decodes an entry, leaving out a holder whose minimum hold is over.
func ReadQueue(entry *jobstore.Entry, now jobstore.Instant) Queue {
	requests, _ := model.Decode[[]Request](entry.Value)
	return Queue{entry.Key, slices.DeleteFunc(requests, func(r Request) bool { return r.Done && r.Until <= now })}
}

func (q *Queue) find(id int64) int {
	return slices.IndexFunc(q.Requests, func(r Request) bool { return r.ID == id })
}

// finish takes a request out, or leaves it for its minimum hold.
func (q *Queue) finish(i int, now jobstore.Instant) {
	if q.Requests[i].Until > now {
		q.Requests[i].Done = true
	} else {
		q.Requests = slices.Delete(q.Requests, i, i+1)
	}
}

// edit changes the queues of some names under their locks.
func edit(ctx context.Context, e *engine.Engine, names []string, change func(context.Context, *engine.Desk, []Queue) error) error {
	return e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		entries, err := d.LockEntries(ctx, jobstore.Locks, names...)
		if err != nil {
			return err
		}
		queues := engine.Map(entries, func(entry *jobstore.Entry) Queue { return ReadQueue(entry, d.Now) })
		if err := change(ctx, d, queues); err != nil {
			return err
		}
		var used []jobstore.Entry
		var unused []string
		for _, q := range queues {
			if len(q.Requests) == 0 {
				unused = append(unused, q.Name)
			} else {
				used = append(used, jobstore.Entry{Key: q.Name, Value: []byte(model.Encode(&q.Requests)), At: max(d.Now, q.Requests[0].Until)})
			}
		}
		if err := d.Entries(jobstore.Locks).Delete(ctx, unused); err != nil {
			return err
		}
		return d.Entries(jobstore.Locks).Put(ctx, used)
	})
}

// Revoke ends a lock's minimum hold, and makes its holder stop. The lock passes on when the holder has
// let go, or a lease later.
func Revoke(ctx context.Context, e *engine.Engine, name string) error {
	return edit(ctx, e, []string{name}, func(_ context.Context, d *engine.Desk, queues []Queue) error {
		q := &queues[0]
		if len(q.Requests) == 0 || q.Requests[0].Token == 0 {
			return model.NotFound("held lock", name)
		}
		if q.Requests[0].Revoked, q.Requests[0].Until = true, 0; q.Requests[0].Done {
			q.finish(0, d.Now)
		}
		return nil
	})
}
