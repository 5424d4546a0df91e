// Package transfer writes a whole cluster as a dump, and reads one into an empty database.
//
// A dump is JSON Lines: a header, one line for each stored row, and an end that counts the rows and holds
// the SHA-256 of the lines before it. Rows are copied as they are stored, without being decoded, so even a
// broken one moves unchanged. Times are microseconds since the Unix epoch, and bytes are base64.
//
// Dumps outlive releases. The names here must not change, and a new field or table needs a new version.
package transfer

import "github.com/quartzite/quartzite/jobstore"

const (
	formatName = "quartzite-dump"
	version    = 1
	// maxLine leaves room for the largest row, a manifest in base64.
	maxLine = 32 << 20
)

type header struct {
	Format     string           `json:"format"`
	Version    int              `json:"version"`
	ExportedAt jobstore.Instant `json:"exported_at"`
	// Forced says that nodes may have been changing the rows.
	Forced bool `json:"forced,omitzero"`
}

// line is any line after the header: a row of a table, or the end.
type line[Row any] struct {
	Table string `json:"table,omitzero"`
	Row   Row    `json:"row,omitzero"`
	End   *end   `json:"end,omitzero"`
}

type end struct {
	Rows Counts `json:"rows"`
	// SHA256 covers each earlier line without the space around it, followed by a line feed.
	SHA256 string `json:"sha256"`
}

// Counts holds the number of rows by table.
type Counts map[string]int64

// The types below convert to and from the store's, so a field that is added there stops the build here.

type job struct {
	Key      string           `json:"key"`
	Kind     string           `json:"kind"`
	Manifest string           `json:"manifest,omitzero"`
	Spec     string           `json:"spec,omitzero"`
	Notes    string           `json:"notes,omitzero"`
	Args     []byte           `json:"args,omitempty"`
	Version  int64            `json:"version"`
	Deleted  jobstore.Instant `json:"deleted,omitzero"`
}

type trigger struct {
	Key         string `json:"key"`
	Kind        string `json:"kind"`
	Job         string `json:"job,omitzero"`
	Calendar    string `json:"calendar,omitzero"`
	Manifest    string `json:"manifest,omitzero"`
	Schedule    string `json:"schedule"`
	Spec        string `json:"spec,omitzero"`
	Args        []byte `json:"args,omitempty"`
	Incarnation int64  `json:"incarnation"`
	Version     int64  `json:"version"`
	Rank        int64  `json:"rank,omitzero"`
	progress
}

type progress struct {
	Queue    jobstore.Queue   `json:"queue"`
	Due      jobstore.Instant `json:"due"`
	ScanAt   jobstore.Instant `json:"scan_at"`
	NextSlot jobstore.Instant `json:"next_slot,omitzero"`
	LastSlot jobstore.Instant `json:"last_slot,omitzero"`
	Anchor   jobstore.Instant `json:"anchor,omitzero"`
	Used     int64            `json:"used,omitzero"`
	Notes    string           `json:"notes,omitzero"`
}

func dumpTrigger(t jobstore.Trigger) trigger {
	return trigger{t.Key, t.Kind, t.Job, t.Calendar, t.Manifest, t.Schedule, t.Spec, t.Args, t.Incarnation, t.Version, t.Rank, progress(t.Progress)}
}

func (t trigger) stored() jobstore.Trigger {
	return jobstore.Trigger{
		Key: t.Key, Kind: t.Kind, Job: t.Job, Calendar: t.Calendar, Manifest: t.Manifest, Schedule: t.Schedule, Spec: t.Spec,
		Args: t.Args, Incarnation: t.Incarnation, Version: t.Version, Rank: t.Rank, Progress: jobstore.Progress(t.progress),
	}
}

type run struct {
	ID       int64            `json:"id"`
	Slot     jobstore.Instant `json:"slot"`
	Previous jobstore.Instant `json:"previous,omitzero"`
	Kind     string           `json:"kind"`
	Job      string           `json:"job,omitzero"`
	Trigger  string           `json:"trigger,omitzero"`
	Zone     string           `json:"zone,omitzero"`
	Args     []byte           `json:"args,omitempty"`
	Rank     int64            `json:"rank,omitzero"`
	standing
}

type standing struct {
	Queue   jobstore.Queue   `json:"queue"`
	Due     jobstore.Instant `json:"due"`
	Seat    jobstore.Queue   `json:"seat,omitzero"`
	Node    string           `json:"node,omitzero"`
	Token   int64            `json:"token,omitzero"`
	Uptime  int64            `json:"uptime,omitzero"`
	Attempt int64            `json:"attempt"`
	Cancel  string           `json:"cancel,omitzero"`
	Notes   string           `json:"notes,omitzero"`
}

func dumpRun(r jobstore.Run) run {
	return run{r.ID, r.Slot, r.Previous, r.Kind, r.Job, r.Trigger, r.Zone, r.Args, r.Rank, standing(r.Standing)}
}

func (r run) stored() jobstore.Run {
	return jobstore.Run{
		ID: r.ID, Slot: r.Slot, Previous: r.Previous, Kind: r.Kind, Job: r.Job, Trigger: r.Trigger, Zone: r.Zone,
		Args: r.Args, Rank: r.Rank, Standing: jobstore.Standing(r.standing),
	}
}

type ended struct {
	Slot    jobstore.Instant `json:"slot"`
	ID      int64            `json:"id"`
	Token   int64            `json:"token"`
	Shelf   jobstore.Shelf   `json:"shelf,omitzero"`
	Outcome string           `json:"outcome"`
	Kind    string           `json:"kind"`
	Job     string           `json:"job,omitzero"`
	Trigger string           `json:"trigger,omitzero"`
	Node    string           `json:"node,omitzero"`
	Attempt int64            `json:"attempt"`
	Due     jobstore.Instant `json:"due"`
	Started jobstore.Instant `json:"started,omitzero"`
	Ended   jobstore.Instant `json:"ended"`
	Details string           `json:"details,omitzero"`
	Args    []byte           `json:"args,omitempty"`
}

type misfire struct {
	ID       int64            `json:"id"`
	Kind     string           `json:"kind"`
	Job      string           `json:"job,omitzero"`
	Trigger  string           `json:"trigger,omitzero"`
	First    jobstore.Instant `json:"first"`
	Last     jobstore.Instant `json:"last"`
	Count    int64            `json:"count"`
	Reason   string           `json:"reason"`
	Detail   string           `json:"detail,omitzero"`
	Recorded jobstore.Instant `json:"recorded"`
}

type entry struct {
	Key   string           `json:"key"`
	Value []byte           `json:"value,omitempty"`
	At    jobstore.Instant `json:"at,omitzero"`
}
