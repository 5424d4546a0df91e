package jobstore

// Queue names what a trigger or an open run is waiting for. The scheduler assigns the numbers.
type Queue int64

// Job is a stored job.
type Job struct {
	Key      string
	Kind     string
	Manifest string // the manifest that declares it, if any
	Spec     string // run options, as JSON
	Notes    string // pause and retirement, as JSON
	Args     []byte
	Version  int64
	// Deleted is set once the job is deleted. The row stays while runs are open, because its lock is
	// what keeps them from overlapping with those of a new job of the same key.
	Deleted Instant
}

// Trigger is a stored trigger.
type Trigger struct {
	Key         string
	Kind        string
	Job         string // empty for the kind's default job
	Calendar    string
	Manifest    string
	Schedule    string
	Spec        string // bounds, misfire policy and jitter, as JSON; empty for the defaults
	Args        []byte
	Incarnation int64
	Version     int64
	Rank        int64 // the negated priority
	Progress
}

// Progress is the part of a trigger that changes as it fires.
type Progress struct {
	Queue    Queue
	Due      Instant // when to look at the row
	ScanAt   Instant // when the misfire scanner has something to do here
	NextSlot Instant
	LastSlot Instant
	Anchor   Instant
	Used     int64
	Notes    string // state that few triggers have, as JSON
}

// Run is an open run.
type Run struct {
	ID       int64 // with Slot, the fire id
	Slot     Instant
	Previous Instant
	Kind     string
	Job      string
	Trigger  string
	Zone     string
	Args     []byte
	Rank     int64
	Standing
}

// Standing is the part of an open run that changes as it is claimed and handed back.
type Standing struct {
	Queue   Queue
	Due     Instant // when it may start
	Seat    Queue   // the overlap lane in which it counts, or zero
	Node    string  // its owner, or the node that it waits for
	Token   int64   // the fencing token; zero while it has no owner
	Uptime  int64   // the owner's uptime at the claim, in microseconds
	Attempt int64
	Cancel  string // why it was asked to stop
	Notes   string // state that few runs have, as JSON
}

// Claim identifies an owner's hold on an open run.
type Claim struct {
	ID    int64
	Token int64
}

// Seat is the little that overlap checks and owners need to know of an open run.
type Seat struct {
	Claim
	Seat   Queue
	Due    Instant
	Cancel string
}

// Shelf divides the history by how long it is kept.
type Shelf int64

// The shelves of the history.
const (
	Routine Shelf = iota // successes and other ends that need no attention
	Trouble              // failures
)

// Ended is one attempt in the history. Slot, ID and Token together identify it.
type Ended struct {
	Slot    Instant
	ID      int64
	Token   int64
	Shelf   Shelf
	Outcome string
	Kind    string
	Job     string
	Trigger string
	Node    string
	Attempt int64
	Due     Instant
	Started Instant
	Ended   Instant
	Details string // error, log and origin, as JSON; empty for a plain success
	Args    []byte // kept for failures only
}

// Misfire records a stretch of slots that never became firings.
type Misfire struct {
	ID       int64
	Kind     string
	Job      string
	Trigger  string
	First    Instant
	Last     Instant
	Count    int64
	Reason   string
	Detail   string
	Recorded Instant
}

// Node is one process's check-in row.
type Node struct {
	ID        string
	Spec      string // kinds, labels, workers, lease and manifest, as JSON
	Status    string // load and stuck runs, as JSON
	Uptime    int64  // microseconds on the node's monotonic clock; it grows with every check-in
	CheckedIn Instant
	Dead      Instant // when a peer gave up on it; a check-in clears it
	Standby   Instant // when an operator put it on standby; check-ins leave it alone
}

// Entry is a row of one of the small key-value tables. Keys have up to 512 bytes.
type Entry struct {
	Key   string
	Value []byte
	At    Instant
}

// EntryTable names a key-value table.
type EntryTable string

// The key-value tables.
const (
	Adoptions EntryTable = "adoptions" // by source: what was taken over from another scheduler
	Calendars EntryTable = "calendars"
	Followers EntryTable = "followers" // by job: the jobs that run after it
	Joins     EntryTable = "joins"     // the parents that have succeeded for one slot
	Locks     EntryTable = "locks"     // by name: the holder and the waiters
	Manifests EntryTable = "manifests"
	Mutexes   EntryTable = "mutexes" // rows that exist to be locked
	Pauses    EntryTable = "pauses"  // paused key prefixes
	Routes    EntryTable = "routes"  // the sets of labels that jobs require
	States    EntryTable = "states"  // what jobs keep between runs
	Tallies   EntryTable = "tallies" // each node's counts per minute
)
