package model

import (
	"cmp"
	"time"

	"github.com/quartzite/quartzite/jobstore"
)

// What started a firing. The default, empty, is its trigger's schedule.
const (
	OriginManual   = "manual"
	OriginBackfill = "backfill"
	OriginFollowUp = "follow-up"
)

// Why an open run was asked to stop.
const (
	CancelByOperator = "cancelled"
	CancelByReplace  = "replaced"
)

// Lineage says where a firing came from. It stays the same over all attempts.
type Lineage struct {
	Origin string `json:"origin,omitzero"`
	// Parent is the fire id that this one follows, or is a part of.
	Parent string `json:"parent,omitzero"`
	Shard  int    `json:"shard,omitzero"`
	Shards int    `json:"shards,omitzero"`
}

// RunNotes is the stored state that few open runs have.
type RunNotes struct {
	Lineage
	Missed   *Missed           `json:"missed,omitzero"`
	Metadata map[string]string `json:"metadata,omitempty"`

	Last      string `json:"last,omitzero"` // the outcome of the attempt before
	Failures  int    `json:"failures,omitzero"`
	Crashes   int    `json:"crashes,omitzero"`
	Deferrals int    `json:"deferrals,omitzero"`
	Held      bool   `json:"held,omitzero"` // it has waited for a busy job

	// A recoverer may not know the kind, so what it needs of the job's options is here.
	AtMostOnce bool          `json:"at_most_once,omitzero"`
	Patience   time.Duration `json:"patience,omitzero"`
	FixedDelay bool          `json:"fixed_delay,omitzero"`

	PartOf int64 `json:"part_of,omitzero"` // the run id of the whole firing
	Pinned bool  `json:"pinned,omitzero"`  // a part of a broadcast: its node or none
	Fan    *Fan  `json:"fan,omitzero"`
	Redo   []int `json:"redo,omitempty"` // the only shards that a retried firing needs
}

// Fan is the progress of a firing that runs as several parts.
type Fan struct {
	Started    jobstore.Instant `json:"started"`
	Parts      int              `json:"parts"`
	Open       int              `json:"open"`
	Failed     int              `json:"failed,omitzero"`
	Unfinished []int            `json:"unfinished,omitempty"` // the parts that ended without success
}

// Run is a decoded open run.
type Run struct {
	*jobstore.Run
	State RunNotes
}

// ReadRun decodes a row. One whose notes cannot be read can still end, and then frees any trigger that awaits it.
func ReadRun(row *jobstore.Run) Run {
	notes, err := Decode[RunNotes](row.Notes)
	notes.FixedDelay = notes.FixedDelay || err != nil
	return Run{row, notes}
}

// Row returns the run as it is to be stored.
func (r *Run) Row() jobstore.Run {
	r.Notes = Encode(&r.State)
	return *r.Run
}

// Claim returns the owner's hold on the run.
func (r *Run) Claim() jobstore.Claim { return jobstore.Claim{ID: r.ID, Token: r.Token} }

// Offer leaves the run without an owner, for any node that polls route, or for its own if it is pinned.
// Meanwhile a whole firing sits in its trigger's lane, so that the trigger's next slot waits for it.
func (r *Run) Offer(route jobstore.Queue) {
	r.Token, r.Uptime, r.Seat = 0, 0, 0
	if r.State.PartOf == 0 {
		r.Seat = TriggerLane(r.Trigger)
	}
	if r.State.Pinned {
		r.Queue = Inbox(r.Node)
	} else {
		r.Queue, r.Node = route, ""
	}
}

// Forward leaves the run for one node.
func (r *Run) Forward(node string) {
	r.Offer(Inbox(node))
	r.Queue, r.Node = Inbox(node), node
}

// Park makes the run wait for a seat in a lane.
func (r *Run) Park(lane jobstore.Queue) {
	r.Offer(lane)
	r.Seat, r.State.Held = 0, true
}

// BelongsTo tells the run's trigger from a later one with the same key, as far as that can be known.
func (r *Run) BelongsTo(t *Trigger) bool {
	return r.State.Origin != "" || cmp.Or(r.State.PartOf, r.ID) == SlotID(t.Incarnation, r.Slot)
}

// Interrupted reports whether the last attempt was cut short through no fault of the firing, which
// must therefore run again whatever the job's overlap rule says.
func (r *Run) Interrupted() bool {
	return r.State.Last == Recovered || r.State.Last == HandedBack || r.State.Last == Snoozed
}

// MaxPatience is the longest that a quiet owner is waited for, unless a job says otherwise.
const MaxPatience = 2 * time.Minute

// Patience returns how long after its owner's last check-in, at the given uptime, the run may be taken
// away. The owner and the recoverer work it out from the same readings of the owner's clock.
func (r *Run) Patience(checkInUptime, lease time.Duration) time.Duration {
	age := min(checkInUptime-time.Duration(r.Uptime)*time.Microsecond, MaxPatience)
	if r.State.AtMostOnce {
		age = MaxPatience
	}
	return max(lease, cmp.Or(r.State.Patience, age))
}

// Details is what the history keeps of an attempt besides its columns.
type Details struct {
	Lineage
	Error string `json:"error,omitzero"`
	Stack string `json:"stack,omitzero"`
	Log   string `json:"log,omitzero"`
	// The rest is kept where the firing may be retried by hand.
	Previous jobstore.Instant `json:"previous,omitzero"`
	Zone     string           `json:"zone,omitzero"`
	Rank     int64            `json:"rank,omitzero"`
	Redo     []int            `json:"redo,omitempty"`
}
