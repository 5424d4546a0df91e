package sqlstore

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

type tx struct {
	store   *Store
	session dialect.Session
	write   bool
	// failure is a write's first failed statement. MySQL and SQLite would carry on and commit the rest.
	failure error
	hint    *jobstore.Hint
}

// run is the only way to the session.
func (t *tx) run(ctx context.Context, step func(dialect.Session) error) error {
	if t.failure != nil {
		return t.failure
	}
	err := ctx.Err()
	if err == nil {
		err = t.store.explain(ctx, step(t.session))
	}
	if t.write {
		t.failure = err
	}
	return err
}

func (t *tx) query(ctx context.Context, query dialect.Query, each func(dialect.Row)) error {
	query.Lock = t.lock(query.Lock)
	return t.run(ctx, func(session dialect.Session) error { return session.Query(ctx, query, each) })
}

func (t *tx) lock(wanted jobstore.Lock) jobstore.Lock {
	if !t.write {
		return jobstore.NoLock
	}
	return wanted
}

// collect returns what scan makes of each row.
func collect[T any](ctx context.Context, t *tx, query dialect.Query, scan func(dialect.Row) T) ([]T, error) {
	var all []T
	if err := t.query(ctx, query, func(row dialect.Row) { all = append(all, scan(row)) }); err != nil {
		return nil, err
	}
	return all, nil
}

func (t *tx) Clock(ctx context.Context) (clock jobstore.Clock, err error) {
	err = t.run(ctx, func(session dialect.Session) (err error) {
		clock, err = session.Clock(ctx)
		return err
	})
	return clock, err
}

func (t *tx) Token(ctx context.Context) (token int64, err error) {
	err = t.run(ctx, func(session dialect.Session) (err error) {
		token, err = session.Token(ctx)
		return err
	})
	return token, err
}

func (t *tx) RaiseTokens(ctx context.Context, floor int64) error {
	return t.run(ctx, func(session dialect.Session) error { return session.RaiseTokens(ctx, floor) })
}

func (t *tx) Notify(hint jobstore.Hint) { t.hint = t.hint.Merge(hint) }

func (t *tx) Queues() jobstore.Queues { return queues{t} }

func (t *tx) Jobs() jobstore.Jobs { return jobs{byText(t, jobLayout)} }

func (t *tx) Triggers() jobstore.Triggers {
	return triggers{queued[string, jobstore.Trigger]{byText(t, triggerLayout)}}
}

func (t *tx) Runs() jobstore.Runs { return runs{queued[int64, jobstore.Run]{byNumber(t, runLayout)}} }

func (t *tx) History() jobstore.History { return history{t} }

func (t *tx) Misfires() jobstore.Misfires { return misfires{byNumber(t, misfireLayout)} }

func (t *tx) Nodes() jobstore.Nodes { return nodes{byText(t, nodeLayout)} }

func (t *tx) Entries(name jobstore.EntryTable) jobstore.Entries {
	return entries{byText(t, entryLayout(name))}
}
