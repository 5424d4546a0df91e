package scheduler

import (
	"context"
	"io"

	"github.com/quartzite/quartzite/scheduler/internal/transfer"
)

// DumpContents counts the main things in a dump.
type DumpContents struct {
	Jobs      int64 `json:"jobs"`
	Triggers  int64 `json:"triggers"`
	Calendars int64 `json:"calendars"`
	OpenRuns  int64 `json:"open_runs"`
	EndedRuns int64 `json:"ended_runs"`
	Misfires  int64 `json:"misfires"`
}

func dumpContents(rows transfer.Counts, err error) (DumpContents, error) {
	return DumpContents{
		Jobs: rows[transfer.Jobs], Triggers: rows[transfer.Triggers], Calendars: rows[transfer.Calendars],
		OpenRuns: rows[transfer.Runs], EndedRuns: rows[transfer.History], Misfires: rows[transfer.Misfires],
	}, err
}

// Export streams the whole cluster as versioned JSON Lines, for [Client.Import] into any of the databases:
// definitions with their progress and pauses, manifests, states, open runs, history and misfires. It leaves out
// nodes, locks and the counts behind [Client.Activity].
//
// A dump is not one snapshot, so Export gives [ErrConflict] if it sees a running node. It cannot see other
// clients: stop those that write, too. What it has written by the time of an error is a dump that Import refuses.
func (c *Client) Export(ctx context.Context, w io.Writer) (DumpContents, error) {
	return dumpContents(transfer.Export(ctx, c.engine, w, false))
}

// ForceExport is Export while nodes are running, as for a copy to test with. After an import, a slot that fired
// meanwhile may fire again with the same fire id, even if its job is at-most-once, and a sharded firing, follow-up
// or saved state from that time may be incomplete.
func (c *Client) ForceExport(ctx context.Context, w io.Writer) (DumpContents, error) {
	return dumpContents(transfer.Export(ctx, c.engine, w, true))
}

// Import stores a dump in a migrated database. Triggers go on from their next slots with the same fire ids, runs
// whose node had died are recovered, and fencing tokens keep growing.
//
// A database that has definitions, records or a running node gives [ErrConflict], and a dump that is cut short or
// edited gives [ErrInvalid]. It is one transaction, so an error stores nothing, and a server ends it if the
// reader stalls for 30 s.
func (c *Client) Import(ctx context.Context, r io.Reader) (DumpContents, error) {
	return dumpContents(transfer.Import(ctx, c.engine, r))
}
