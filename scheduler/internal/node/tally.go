package node

import (
	"context"
	"sync"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// tallies counts the attempts that this node has stored, by the minute in which it stored them.
type tallies struct {
	mu     sync.Mutex
	recent model.Tally // since the last call of storeTallies

	// Only storeTallies uses these.
	minute jobstore.Instant
	total  model.Tally
}

func (t *tallies) count(records []jobstore.Ended) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range records {
		t.recent.Count(&records[i])
	}
}

// storeTallies adds the recent counts to this minute's row. They serve only plots, so those of a failed
// write are not kept past their minute.
func (n *Node) storeTallies(ctx context.Context) error {
	t := &n.tallies
	t.mu.Lock()
	recent := t.recent
	t.recent = model.Tally{}
	t.mu.Unlock()
	current := n.roster.Load()
	if recent == (model.Tally{}) || current == nil {
		return nil
	}
	if minute := model.Minute(current.now()); minute != t.minute {
		t.minute, t.total = minute, model.Tally{}
	}
	t.total.Add(&recent)
	entry := jobstore.Entry{Key: model.TallyKey(t.minute, n.ID), Value: []byte(model.Encode(&t.total)), At: t.minute}
	return n.quick.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		return d.Entries(jobstore.Tallies).Put(ctx, []jobstore.Entry{entry})
	})
}
