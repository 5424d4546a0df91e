//go:build unix

package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/quartzite/quartzite/test/chaos/internal/check"
	"github.com/quartzite/quartzite/test/chaos/internal/ledger"
)

// readRows runs a query, and makes a value of each row.
func readRows[T any](ctx context.Context, db *sql.DB, query string, scan func(*sql.Rows, *T) error) ([]T, error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := scan(rows, &value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// readEvidence reads the store with plain SQL, so that a fault in the product's own queries hides nothing.
func (s *stage) readEvidence(ctx context.Context) (*check.Evidence, error) {
	e := &check.Evidence{Lease: s.lease, Rules: s.editor.Rules(), Grids: s.editor.Grids}
	var errs [4]error
	e.Ledger, errs[0] = ledger.Read(s.folder)
	e.History, errs[1] = readRows(ctx, s.db.DB,
		"SELECT slot, id, token, outcome, kind, job_key, trigger_key, node, due, started, ended, details FROM quartz_history",
		func(rows *sql.Rows, r *check.Record) error {
			var id int64
			var details string
			if err := rows.Scan(&r.Slot, &id, &r.Token, &r.Outcome, &r.Kind, &r.Job, &r.Trigger, &r.Node, &r.Due, &r.Started, &r.Ended, &details); err != nil {
				return err
			}
			r.Fire = fireID(r.Slot, id)
			return json.Unmarshal([]byte(cmp.Or(details, "{}")), &r.Details)
		})
	e.Misfires, errs[2] = readRows(ctx, s.db.DB, "SELECT job_key, trigger_key, reason, first_slot, last_slot, slots FROM quartz_misfires",
		func(rows *sql.Rows, m *check.Misfire) error {
			return rows.Scan(&m.Job, &m.Trigger, &m.Reason, &m.First, &m.Last, &m.Count)
		})
	e.Effects, errs[3] = readRows(ctx, s.db.DB, "SELECT fire_id, token FROM chaos_effects",
		func(rows *sql.Rows, effect *check.Effect) error { return rows.Scan(&effect.Fire, &effect.Token) })
	return e, errors.Join(errs[:]...)
}

func fireID(slot ledger.Time, id int64) string {
	return fmt.Sprintf("%016x%016x", uint64(slot), uint64(id))
}

// leftovers describes what a cluster at rest would not have: open runs, triggers with a slot or a firing
// to come, and the rows of nodes that have gone. The descriptions change only as the work gets on.
func (s *stage) leftovers(ctx context.Context) ([]string, error) {
	// Work moves from a trigger to a run and, for a fixed delay, back, so both need one snapshot.
	return readRows(ctx, s.db.DB, fmt.Sprintf(`
		SELECT 'the open run of', trigger_key, slot, attempt, notes FROM quartz_runs
		UNION ALL SELECT 'the trigger', trigger_key, next_slot, 0, '' FROM quartz_triggers WHERE next_slot <> 0 OR manifest = '' OR notes LIKE '%%awaiting%%'
		UNION ALL SELECT 'the node', id, 0, 0, '' FROM quartz_nodes WHERE (SELECT count(*) FROM quartz_nodes) > %d
		ORDER BY 1, 2, 3`, clusterSize),
		func(rows *sql.Rows, text *string) error {
			var what, key, notes string
			var slot ledger.Time
			var attempt int
			err := rows.Scan(&what, &key, &slot, &attempt, &notes)
			*text = fmt.Sprintf("%s %q is left, at slot %s, attempt %d %s", what, key, slot, attempt, notes)
			return err
		})
}
