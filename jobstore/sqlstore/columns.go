package sqlstore

import (
	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/schema"
)

var jobLayout = newLayout(dialect.Table{Name: "quartz_jobs"}, []column[jobstore.Job]{
	text("job_key", func(r *jobstore.Job) *string { return &r.Key }),
	text("kind", func(r *jobstore.Job) *string { return &r.Kind }),
	text("manifest", func(r *jobstore.Job) *string { return &r.Manifest }),
	text("spec", func(r *jobstore.Job) *string { return &r.Spec }),
	text("notes", func(r *jobstore.Job) *string { return &r.Notes }),
	blob("args", func(r *jobstore.Job) *[]byte { return &r.Args }),
	number("version", func(r *jobstore.Job) *int64 { return &r.Version }),
	number("deleted", func(r *jobstore.Job) *int64 { return (*int64)(&r.Deleted) }),
})

var triggerLayout = newLayout(dialect.Table{Name: "quartz_triggers", Queued: true}, []column[jobstore.Trigger]{
	text("trigger_key", func(r *jobstore.Trigger) *string { return &r.Key }),
	text("kind", func(r *jobstore.Trigger) *string { return &r.Kind }),
	text("job_key", func(r *jobstore.Trigger) *string { return &r.Job }),
	text("calendar", func(r *jobstore.Trigger) *string { return &r.Calendar }),
	text("manifest", func(r *jobstore.Trigger) *string { return &r.Manifest }),
	text("schedule", func(r *jobstore.Trigger) *string { return &r.Schedule }),
	text("spec", func(r *jobstore.Trigger) *string { return &r.Spec }),
	blob("args", func(r *jobstore.Trigger) *[]byte { return &r.Args }),
	number("incarnation", func(r *jobstore.Trigger) *int64 { return &r.Incarnation }),
	number("version", func(r *jobstore.Trigger) *int64 { return &r.Version }),
	number("sort_rank", func(r *jobstore.Trigger) *int64 { return &r.Rank }),
},
	number("queue", func(r *jobstore.Trigger) *int64 { return (*int64)(&r.Queue) }),
	number("due", func(r *jobstore.Trigger) *int64 { return (*int64)(&r.Due) }),
	number("scan_at", func(r *jobstore.Trigger) *int64 { return (*int64)(&r.ScanAt) }),
	number("next_slot", func(r *jobstore.Trigger) *int64 { return (*int64)(&r.NextSlot) }),
	number("last_slot", func(r *jobstore.Trigger) *int64 { return (*int64)(&r.LastSlot) }),
	number("anchor", func(r *jobstore.Trigger) *int64 { return (*int64)(&r.Anchor) }),
	number("used", func(r *jobstore.Trigger) *int64 { return &r.Used }),
	text("notes", func(r *jobstore.Trigger) *string { return &r.Notes }),
)

var runLayout = newLayout(dialect.Table{Name: "quartz_runs", Queued: true}, []column[jobstore.Run]{
	number("id", func(r *jobstore.Run) *int64 { return &r.ID }),
	number("slot", func(r *jobstore.Run) *int64 { return (*int64)(&r.Slot) }),
	number("previous_slot", func(r *jobstore.Run) *int64 { return (*int64)(&r.Previous) }),
	text("kind", func(r *jobstore.Run) *string { return &r.Kind }),
	text("job_key", func(r *jobstore.Run) *string { return &r.Job }),
	text("trigger_key", func(r *jobstore.Run) *string { return &r.Trigger }),
	text("zone", func(r *jobstore.Run) *string { return &r.Zone }),
	blob("args", func(r *jobstore.Run) *[]byte { return &r.Args }),
	number("sort_rank", func(r *jobstore.Run) *int64 { return &r.Rank }),
},
	number("queue", func(r *jobstore.Run) *int64 { return (*int64)(&r.Queue) }),
	number("due", func(r *jobstore.Run) *int64 { return (*int64)(&r.Due) }),
	number("seat", func(r *jobstore.Run) *int64 { return (*int64)(&r.Seat) }),
	text("node", func(r *jobstore.Run) *string { return &r.Node }),
	number("token", func(r *jobstore.Run) *int64 { return &r.Token }),
	number("uptime", func(r *jobstore.Run) *int64 { return &r.Uptime }),
	number("attempt", func(r *jobstore.Run) *int64 { return &r.Attempt }),
	text("cancel_reason", func(r *jobstore.Run) *string { return &r.Cancel }),
	text("notes", func(r *jobstore.Run) *string { return &r.Notes }),
)

var claimColumns = []column[jobstore.Claim]{
	number("id", func(r *jobstore.Claim) *int64 { return &r.ID }),
	number("token", func(r *jobstore.Claim) *int64 { return &r.Token }),
}

var historyLayout = newLayout(dialect.Table{Name: "quartz_history", Keyless: true}, []column[jobstore.Ended]{
	number("slot", func(r *jobstore.Ended) *int64 { return (*int64)(&r.Slot) }),
	number("id", func(r *jobstore.Ended) *int64 { return &r.ID }),
	number("token", func(r *jobstore.Ended) *int64 { return &r.Token }),
	number("shelf", func(r *jobstore.Ended) *int64 { return (*int64)(&r.Shelf) }),
	text("outcome", func(r *jobstore.Ended) *string { return &r.Outcome }),
	text("kind", func(r *jobstore.Ended) *string { return &r.Kind }),
	text("job_key", func(r *jobstore.Ended) *string { return &r.Job }),
	text("trigger_key", func(r *jobstore.Ended) *string { return &r.Trigger }),
	text("node", func(r *jobstore.Ended) *string { return &r.Node }),
	number("attempt", func(r *jobstore.Ended) *int64 { return &r.Attempt }),
	number("due", func(r *jobstore.Ended) *int64 { return (*int64)(&r.Due) }),
	number("started", func(r *jobstore.Ended) *int64 { return (*int64)(&r.Started) }),
	number("ended", func(r *jobstore.Ended) *int64 { return (*int64)(&r.Ended) }),
	text("details", func(r *jobstore.Ended) *string { return &r.Details }),
	blob("args", func(r *jobstore.Ended) *[]byte { return &r.Args }),
})

var misfireLayout = newLayout(dialect.Table{Name: "quartz_misfires"}, []column[jobstore.Misfire]{
	number("id", func(r *jobstore.Misfire) *int64 { return &r.ID }),
	text("kind", func(r *jobstore.Misfire) *string { return &r.Kind }),
	text("job_key", func(r *jobstore.Misfire) *string { return &r.Job }),
	text("trigger_key", func(r *jobstore.Misfire) *string { return &r.Trigger }),
	number("first_slot", func(r *jobstore.Misfire) *int64 { return (*int64)(&r.First) }),
	number("last_slot", func(r *jobstore.Misfire) *int64 { return (*int64)(&r.Last) }),
	number("slots", func(r *jobstore.Misfire) *int64 { return &r.Count }),
	text("reason", func(r *jobstore.Misfire) *string { return &r.Reason }),
	text("detail", func(r *jobstore.Misfire) *string { return &r.Detail }),
	number("recorded", func(r *jobstore.Misfire) *int64 { return (*int64)(&r.Recorded) }),
})

var nodeLayout = newLayout(dialect.Table{Name: "quartz_nodes"}, []column[jobstore.Node]{
	text("id", func(r *jobstore.Node) *string { return &r.ID }),
	text("spec", func(r *jobstore.Node) *string { return &r.Spec }),
	text("status", func(r *jobstore.Node) *string { return &r.Status }),
	number("uptime", func(r *jobstore.Node) *int64 { return &r.Uptime }),
	number("checked_in", func(r *jobstore.Node) *int64 { return (*int64)(&r.CheckedIn) }),
	number("dead", func(r *jobstore.Node) *int64 { return (*int64)(&r.Dead) }),
	number("standby", func(r *jobstore.Node) *int64 { return (*int64)(&r.Standby) }),
})

var entryColumns = []column[jobstore.Entry]{
	text("entry_key", func(r *jobstore.Entry) *string { return &r.Key }),
	number("stamp", func(r *jobstore.Entry) *int64 { return (*int64)(&r.At) }),
	blob("data", func(r *jobstore.Entry) *[]byte { return &r.Value }),
}

func entryLayout(name jobstore.EntryTable) *layout[jobstore.Entry] {
	return newLayout(dialect.Table{Name: schema.DefaultPrefix + string(name)}, entryColumns)
}
