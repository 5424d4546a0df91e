package transfer

import (
	"context"
	"encoding/json"

	"github.com/quartzite/quartzite/jobstore"
)

// The names in a dump of the tables that people count.
const (
	Jobs      = "jobs"
	Triggers  = "triggers"
	Calendars = "calendars"
	Runs      = "runs"
	History   = "history"
	Misfires  = "misfires"
)

// table moves the rows of one table, for the length of one export or import.
type table interface {
	name() string
	// read holds the next page of up to limit stored rows, and says how many it has.
	read(ctx context.Context, tx jobstore.Tx, limit int) (int, error)
	// write writes out the rows that it holds.
	write(lines *json.Encoder) error
	// add holds one more row of a dump, and returns its fencing token if it has one.
	add(row json.RawMessage) (token int64, err error)
	// store inserts the rows that it holds.
	store(ctx context.Context, tx jobstore.Tx) error
}

// tables returns them in the order of a firing's life: definitions, open runs, records. A firing that moves on
// during a forced export therefore shows twice, rather than not at all.
func tables() []table {
	return []table{
		entries(Calendars, jobstore.Calendars), entries("manifests", jobstore.Manifests), entries("routes", jobstore.Routes),
		entries("followers", jobstore.Followers), entries("pauses", jobstore.Pauses), entries("adoptions", jobstore.Adoptions),
		jobs(Jobs, false), jobs("deleted_jobs", true),
		&rows[jobstore.Trigger, trigger]{
			table: Triggers, dump: dumpTrigger, stored: trigger.stored,
			list: func(ctx context.Context, tx jobstore.Tx, last jobstore.Trigger, limit int) ([]jobstore.Trigger, error) {
				return tx.Triggers().List(ctx, jobstore.TriggerFilter{Page: jobstore.Page{After: last.Key, Limit: limit}})
			},
			insert: func(tx jobstore.Tx) inserter[jobstore.Trigger] { return tx.Triggers().Insert },
		},
		&rows[jobstore.Run, run]{
			table: Runs, dump: dumpRun, stored: run.stored, token: func(r run) int64 { return r.Token },
			list: func(ctx context.Context, tx jobstore.Tx, last jobstore.Run, limit int) ([]jobstore.Run, error) {
				return tx.Runs().List(ctx, jobstore.RunFilter{After: jobstore.Position{At: last.Slot, ID: last.ID}, Limit: limit})
			},
			insert: func(tx jobstore.Tx) inserter[jobstore.Run] { return tx.Runs().Insert },
		},
		entries("joins", jobstore.Joins), entries("states", jobstore.States),
		&rows[jobstore.Ended, ended]{
			table: History, token: func(e ended) int64 { return e.Token },
			dump:   func(e jobstore.Ended) ended { return ended(e) },
			stored: func(e ended) jobstore.Ended { return jobstore.Ended(e) },
			list: func(ctx context.Context, tx jobstore.Tx, last jobstore.Ended, limit int) ([]jobstore.Ended, error) {
				after := jobstore.Position{At: last.Ended, ID: last.ID, Token: last.Token}
				return tx.History().List(ctx, jobstore.HistoryFilter{OldestFirst: true, After: after, Limit: limit})
			},
			insert: func(tx jobstore.Tx) inserter[jobstore.Ended] { return tx.History().Append },
		},
		&rows[jobstore.Misfire, misfire]{
			table:  Misfires,
			dump:   func(m jobstore.Misfire) misfire { return misfire(m) },
			stored: func(m misfire) jobstore.Misfire { return jobstore.Misfire(m) },
			list: func(ctx context.Context, tx jobstore.Tx, last jobstore.Misfire, limit int) ([]jobstore.Misfire, error) {
				return tx.Misfires().List(ctx, jobstore.MisfireFilter{After: jobstore.Position{At: last.Recorded, ID: last.ID}, Limit: limit})
			},
			insert: func(tx jobstore.Tx) inserter[jobstore.Misfire] { return tx.Misfires().Insert },
		},
	}
}

func jobs(name string, deleted bool) table {
	return &rows[jobstore.Job, job]{
		table:  name,
		dump:   func(j jobstore.Job) job { return job(j) },
		stored: func(j job) jobstore.Job { return jobstore.Job(j) },
		list: func(ctx context.Context, tx jobstore.Tx, last jobstore.Job, limit int) ([]jobstore.Job, error) {
			return tx.Jobs().List(ctx, jobstore.JobFilter{Page: jobstore.Page{After: last.Key, Limit: limit}, Deleted: deleted})
		},
		// A job that was deleted during a forced export shows as both.
		insert: func(tx jobstore.Tx) inserter[jobstore.Job] { return tx.Jobs().Put },
	}
}

func entries(name string, source jobstore.EntryTable) table {
	return &rows[jobstore.Entry, entry]{
		table:  name,
		dump:   func(e jobstore.Entry) entry { return entry(e) },
		stored: func(e entry) jobstore.Entry { return jobstore.Entry(e) },
		list: func(ctx context.Context, tx jobstore.Tx, last jobstore.Entry, limit int) ([]jobstore.Entry, error) {
			return tx.Entries(source).List(ctx, jobstore.EntryFilter{Page: jobstore.Page{After: last.Key, Limit: limit}})
		},
		insert: func(tx jobstore.Tx) inserter[jobstore.Entry] { return tx.Entries(source).Insert },
	}
}

type inserter[Stored any] func(context.Context, []Stored) error

// rows is a table whose rows have one type in the store and another in a dump.
type rows[Stored, Dumped any] struct {
	table  string
	dump   func(Stored) Dumped
	stored func(Dumped) Stored
	token  func(Dumped) int64 // may be nil
	// list returns the page after a row, where the zero row is the start.
	list   func(ctx context.Context, tx jobstore.Tx, last Stored, limit int) ([]Stored, error)
	insert func(jobstore.Tx) inserter[Stored]

	held []Stored
}

func (r *rows[Stored, Dumped]) name() string { return r.table }

func (r *rows[Stored, Dumped]) read(ctx context.Context, tx jobstore.Tx, limit int) (int, error) {
	var last Stored
	if len(r.held) > 0 {
		last = r.held[len(r.held)-1]
	}
	page, err := r.list(ctx, tx, last, limit)
	if err == nil {
		r.held = page
	}
	return len(page), err
}

func (r *rows[Stored, Dumped]) write(lines *json.Encoder) error {
	for _, row := range r.held {
		if err := lines.Encode(line[Dumped]{Table: r.table, Row: r.dump(row)}); err != nil {
			return err
		}
	}
	return nil
}

func (r *rows[Stored, Dumped]) add(text json.RawMessage) (token int64, err error) {
	var row Dumped
	if err := json.Unmarshal(text, &row); err != nil {
		return 0, err
	}
	if r.held = append(r.held, r.stored(row)); r.token != nil {
		token = r.token(row)
	}
	return token, nil
}

func (r *rows[Stored, Dumped]) store(ctx context.Context, tx jobstore.Tx) error {
	held := r.held
	r.held = nil
	return r.insert(tx)(ctx, held)
}
