package locks

import (
	"context"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/clock"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Claim is one caller's attempt to hold some names. It is not safe for concurrent use.
type Claim struct {
	Engine  *engine.Engine
	Names   []string // sorted and distinct
	Holder  string
	Lease   time.Duration
	MinHold time.Duration
	// Token is set once the locks are held.
	Token int64

	id      int64
	uptime  *clock.Uptime
	beaten  time.Duration // the uptime at which the last acknowledged beat was sent
	joined  bool          // a request may be stored
	clock   jobstore.Clock
	watched map[int64]sighting
}

// sighting is when a request was first seen with its present beat.
type sighting struct {
	beat  int64
	since time.Duration
}

const beatsPerLease = 5

// Acquire takes the locks, and reports whether it did. Without wait it gives up at once if a live request
// is ahead; one that looks dead is watched for a lease first. Call Release afterwards in every case.
func (c *Claim) Acquire(ctx context.Context, wait bool) (bool, error) {
	c.id, c.uptime, c.watched = model.NewSource(), clock.NewUptime(), map[int64]sighting{}
	var progressed, seen time.Duration
	ahead, write := 0, true
	for {
		var before []Request
		var err error
		if write {
			before, err = c.advance(ctx, wait)
		} else {
			before, err = c.look(ctx)
		}
		if err != nil || c.Token != 0 {
			return err == nil, err
		}
		now := c.uptime.Sample()
		if now-seen > c.Lease/2 {
			clear(c.watched) // we were out of contact, and so may they have been
		}
		if seen = now; !c.watch(before, now) && !wait {
			return false, nil
		}
		if len(before) != ahead {
			ahead, progressed = len(before), now
		}
		write = ahead == 0 || now-c.beaten >= c.Lease/beatsPerLease || slices.ContainsFunc(before, func(r Request) bool { return c.isDead(r, now) })
		// A queue that has just moved is likely to move again soon, and the next in line matters most.
		if pause := min((now-progressed)/4+time.Duration(ahead)*time.Millisecond, 100*time.Millisecond); !write && !clock.Sleep(ctx, pause) {
			return false, context.Cause(ctx)
		}
	}
}

// watch notes the requests ahead, and reports whether all of them may be dead.
func (c *Claim) watch(before []Request, now time.Duration) (allSuspect bool) {
	allSuspect = true
	for _, r := range before {
		last, known := c.watched[r.ID]
		if !known || last.beat != r.Beat {
			c.watched[r.ID] = sighting{r.Beat, now}
		}
		allSuspect = allSuspect && r.suspect && (!known || last.beat == r.Beat)
	}
	return allSuspect
}

func (c *Claim) isDead(r Request, now time.Duration) bool {
	last, known := c.watched[r.ID]
	return known && !r.Done && last.beat == r.Beat && now-last.since >= r.Lease
}

// ahead returns the requests that come before ours, or all of them where ours is missing.
func (c *Claim) ahead(queues []Queue, now jobstore.Instant) []Request {
	var before []Request
	for _, q := range queues {
		for _, r := range q.Requests {
			if r.ID == c.id {
				break
			}
			r.suspect = !r.Done && r.Until <= now && now.Sub(r.BeatAt) >= r.Lease
			before = append(before, r)
		}
	}
	return before
}

func (c *Claim) look(ctx context.Context) ([]Request, error) {
	return engine.Query(ctx, c.Engine, func(ctx context.Context, d *engine.Desk) ([]Request, error) {
		entries, err := d.Entries(jobstore.Locks).Get(ctx, c.Names, jobstore.NoLock)
		now := c.clock.At(time.Now())
		return c.ahead(engine.Map(entries, func(entry *jobstore.Entry) Queue { return ReadQueue(entry, now) }), now), err
	})
}

// advance clears away dead requests, joins the queues or beats in them, and takes the locks if no one is ahead.
func (c *Claim) advance(ctx context.Context, wait bool) (before []Request, err error) {
	sent := c.uptime.Sample()
	var token int64
	err = edit(ctx, c.Engine, c.Names, func(ctx context.Context, d *engine.Desk, queues []Queue) (err error) {
		if c.clock, err = d.Clock(ctx); err != nil {
			return err
		}
		queued := !slices.ContainsFunc(queues, func(q Queue) bool { return q.find(c.id) < 0 })
		for i := range queues {
			q := &queues[i]
			for j, r := range slices.Backward(slices.Clone(q.Requests)) {
				// Having lost our place in one queue, we go to the back of all, to keep their orders alike.
				if c.isDead(r, sent) || r.ID == c.id && !queued {
					q.finish(j, d.Now)
				}
			}
		}
		if before, token = c.ahead(queues, d.Now), 0; len(before) == 0 {
			token, err = d.Token(ctx)
		} else if !wait {
			return nil
		}
		c.joined = true
		for i := range queues {
			q := &queues[i]
			if !queued {
				q.Requests = append(q.Requests, Request{ID: c.id, Holder: c.Holder, Lease: c.Lease, Since: d.Now})
			}
			own := &q.Requests[q.find(c.id)]
			if own.Beat, own.BeatAt = own.Beat+1, d.Now; token != 0 {
				own.Token, own.Since, own.Until = token, d.Now, d.Now.Add(c.MinHold)
			}
		}
		return err
	})
	if err == nil {
		c.beaten, c.Token = sent, token
	}
	return before, err
}
