package transfer

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Import stores a dump in an empty database, in one transaction.
//
// Runs that had an owner keep it. It has no row here, so the first node recovers them as it would from a dead one.
func Import(ctx context.Context, e *engine.Engine, r io.Reader) (Counts, error) {
	dump := newReader(r)
	h, err := dump.header()
	if err != nil {
		return nil, err
	}
	begun := false
	return engine.Apply(ctx, e, func(ctx context.Context, d *engine.Desk) (Counts, error) {
		if begun {
			return nil, fmt.Errorf("%w, and the dump cannot be read twice", jobstore.ErrContended)
		}
		if err := claim(ctx, d); err != nil {
			return nil, err
		}
		begun = true
		token, err := load(ctx, d, dump)
		if err != nil {
			return nil, err
		}
		if h.Forced {
			if err := mendDelays(ctx, d); err != nil {
				return nil, err
			}
		}
		// Tokens start at the time of migration and grow more slowly than time, so the time of the export is also
		// above those of locks, and of runs that have been pruned.
		if err := d.RaiseTokens(ctx, max(token, int64(h.ExportedAt))); err != nil {
			return nil, err
		}
		return dump.counts, checkQuiet(ctx, d, false)
	})
}

// claim keeps other imports out, and refuses a database that is in use.
func claim(ctx context.Context, d *engine.Desk) error {
	if _, err := d.LockEntries(ctx, jobstore.Mutexes, "import"); err != nil {
		return err
	}
	if err := checkQuiet(ctx, d, false); err != nil {
		return fmt.Errorf("%w, and a dump needs a database without nodes", err)
	}
	for _, t := range tables() {
		if n, err := t.read(ctx, d.Tx, 1); err != nil {
			return err
		} else if n > 0 {
			return fmt.Errorf("%w: the database already has %s; a dump needs a new database, or a new table prefix", model.ErrConflict, t.name())
		}
	}
	return nil
}

// load inserts the rows in batches, and returns their highest fencing token.
func load(ctx context.Context, d *engine.Desk, dump *reader) (highest int64, err error) {
	const batchBytes = 4 << 20
	all := tables()
	current, held, size := all[0], 0, 0
	for {
		l, err := dump.next()
		if err != nil {
			return 0, err
		}
		if l.Table != current.name() || held == engine.PageSize || size >= batchBytes || l.End != nil {
			if err := current.store(ctx, d.Tx); err != nil {
				return 0, fmt.Errorf("storing the %s before line %d of the dump: %w", current.name(), dump.number, err)
			}
			if l.End != nil {
				return highest, nil
			}
			i := slices.IndexFunc(all, func(t table) bool { return t.name() == l.Table })
			if i < 0 {
				return 0, dump.invalid("there is no table %.40q", l.Table)
			}
			current, held, size = all[i], 0, 0
		}
		token, err := current.add(l.Row)
		if err != nil {
			return 0, dump.invalid("%v", err)
		}
		highest, held, size = max(highest, token), held+1, size+len(l.Row)
	}
}

// mendDelays gives a next slot to each fixed delay whose run ended during the export, for which it would wait for ever.
func mendDelays(ctx context.Context, d *engine.Desk) error {
	return d.EachTrigger(ctx, jobstore.TriggerFilter{NotesContain: `"awaiting"`}, func(triggers []model.Trigger) error {
		open, err := d.Runs().Get(ctx, engine.Map(triggers, func(t *model.Trigger) int64 { return t.State.Awaiting }), jobstore.NoLock)
		for i := range triggers {
			t := &triggers[i]
			if err == nil && t.Err == nil && t.State.Awaiting != 0 && !slices.ContainsFunc(open, func(run jobstore.Run) bool { return run.ID == t.State.Awaiting }) {
				t.State.Awaiting = 0
				t.MoveTo(t.Timeline.AfterRun(t.Cursor(), d.Now.Time()))
				d.Reopen(t)
			}
		}
		return err
	})
}
