package jobstore

import "context"

// Lock says how a read locks the rows that it returns. It locks no others.
type Lock int

const (
	// NoLock reads what is committed.
	NoLock Lock = iota
	// Wait locks exclusively, in key order, waiting for other holders.
	Wait
	// Skip locks exclusively, and leaves out the rows that others hold.
	Skip
	// Share keeps others from changing the rows.
	Share
)

// Table is what every keyed table can do. Batches may have any size, and an empty one costs no
// statement. The keys of a batch are distinct, except that Get takes repeats.
type Table[K comparable, R any] interface {
	// Get returns the rows that exist, once each, in no set order.
	Get(ctx context.Context, keys []K, lock Lock) ([]R, error)
	// Insert fails with [ErrExists] if a key is taken. It may travel with a later statement or the commit,
	// and then it is that which fails.
	Insert(ctx context.Context, rows []R) error
	// Put inserts rows, or overwrites them in place.
	Put(ctx context.Context, rows []R) error
	Delete(ctx context.Context, keys []K) error
}

// Range selects from one queue, by due time and then rank. Both bounds are inclusive.
type Range struct {
	Queue    Queue
	From, To Instant
	Limit    int
}

// Head is the earliest due time in a queue.
type Head struct {
	Queue Queue
	Due   Instant
}

// Queued is a table whose rows stand in queues. No call costs more as other queues grow.
type Queued[K comparable, R any] interface {
	Table[K, R]
	// Take returns the fronts of queues, one after the other, in as few round trips as the database allows.
	Take(ctx context.Context, lock Lock, fronts ...Range) ([]R, error)
	// Firsts returns the key of the first row of each of the queues that has one.
	Firsts(ctx context.Context, queues []Queue) ([]K, error)
	// Heads lists, in order, up to limit of the queues in use from one to another, inclusive.
	Heads(ctx context.Context, from, to Queue, limit int) ([]Head, error)
	// Update stores the changing part ([Progress] or [Standing]) of rows that this transaction has locked.
	Update(ctx context.Context, rows []R) error
}

// Queues answers questions about triggers and open runs together, each in one statement.
type Queues interface {
	// Peek reads the clock, and the front of each of at least one queue, in the order given.
	Peek(ctx context.Context, queues []Queue) (Clock, []Front, error)
	// Bounds returns the lowest and highest queue in use from one to another, inclusive. If none is,
	// lowest is greater than highest.
	Bounds(ctx context.Context, from, to Queue) (lowest, highest Queue, err error)
	// Census counts, in one snapshot, the rows within backlog (up to its Limit in each table), and the
	// open runs in each of the given queues.
	Census(ctx context.Context, backlog Range, queues []Queue) (due int, runs map[Queue]int, err error)
}

// Front holds a queue's earliest due times, or [Never].
type Front struct {
	Queue        Queue
	Trigger, Run Instant
}

// Page selects rows in key order. Empty fields do not filter.
type Page struct {
	Prefix string
	After  string
	Limit  int
}

// Jobs is the table of jobs.
type Jobs interface {
	Table[string, Job]
	List(ctx context.Context, filter JobFilter) ([]Job, error)
}

// JobFilter selects jobs.
type JobFilter struct {
	Page
	Kind         string // indexed
	Manifest     string // indexed
	Declared     bool   // only jobs of some manifest; indexed
	NotesContain string // goes through only the jobs that have notes
	Deleted      bool   // the deleted rows instead of the others
}

// Triggers is the table of triggers.
type Triggers interface {
	Queued[string, Trigger]
	List(ctx context.Context, filter TriggerFilter) ([]Trigger, error)
	// Late returns, unlocked, the rows of a range whose ScanAt is at or before its end.
	Late(ctx context.Context, within Range) ([]Trigger, error)
}

// TriggerFilter selects triggers.
type TriggerFilter struct {
	Page
	Kind      string
	Jobs      []string // indexed
	JobPrefix string   // indexed
	Calendar  string   // indexed
	// QueueFrom and QueueTo bound the queue, inclusively, unless both are zero.
	QueueFrom, QueueTo Queue
	Queues             []Queue
	DueBy              Instant
	NotesContain       string
	// Home, with Kind, stands in for an index on kinds, which every firing would have to update.
	Home *Home
}

// Home says where the caller wants a kind's triggers looked for. Those elsewhere may be left out.
type Home struct {
	Route   Queue
	Through Queue    // every queue up to this one, which is below Route
	Jobs    []string // in any queue
}

// Runs is the table of open runs.
type Runs interface {
	Queued[int64, Run]
	// Seated returns the runs whose Seat is one of the lanes, none of which is zero.
	Seated(ctx context.Context, lanes []Queue) ([]Seat, error)
	// Admit is Seated for distinct lanes, a look at the [Pauses] and then [Tx.Token], in as few round trips as the database
	// allows. The token is therefore greater than that of every run that has left the lanes.
	Admit(ctx context.Context, lanes []Queue) (Admission, error)
	// Owned returns every run in a queue.
	Owned(ctx context.Context, queue Queue) ([]Seat, error)
	// Remove deletes the runs that still have the given tokens, and says how many did.
	Remove(ctx context.Context, claims []Claim) (int, error)
	// List returns runs by slot and id, ascending.
	List(ctx context.Context, filter RunFilter) ([]Run, error)
}

// Admission is what a claim needs to know once it holds its locks.
type Admission struct {
	Seats    []Seat
	AnyPause bool
	Token    int64
}

// Subject filters runs, history and misfires by what they belong to. Empty fields do not filter.
type Subject struct {
	Kind    string
	Job     string
	Trigger string
	Prefix  string // of the job's key or the trigger's
}

// Position is a place in a listing: the time that orders it, then the row's id and token.
// The zero Position is the start.
type Position struct {
	At        Instant
	ID, Token int64
}

// RunFilter selects open runs.
type RunFilter struct {
	Subject
	Node     string
	Triggers []string
	Jobs     []string
	After    Position // At is the slot; Token is unused
	Limit    int
}

// History is the append-only table of ended attempts.
type History interface {
	Append(ctx context.Context, rows []Ended) error
	// Firing returns the attempts of one firing, oldest first.
	Firing(ctx context.Context, slot Instant, id int64) ([]Ended, error)
	// List returns attempts by end time, id and token. The cost of a page does not grow with the table
	// when the filter has only a job, a trigger, a prefix of under 1,000 rows, shelves or end times.
	List(ctx context.Context, filter HistoryFilter) ([]Ended, error)
	// Nth returns the end time of the nth newest attempt on a shelf, from 1, or zero if it has fewer.
	Nth(ctx context.Context, shelf Shelf, n int) (Instant, error)
	// Prune goes through about limit of the oldest attempts on a shelf that ended after after and at or
	// before through. It deletes all but the newest attempt of each trigger that still exists and the
	// newest with the outcome "succeeded" of each declared job, and returns the end time that it
	// reached: through, once there is no more to do.
	Prune(ctx context.Context, shelf Shelf, after, through Instant, limit int) (Instant, error)
}

// HistoryFilter selects attempts. Zero fields do not filter, and bounds are inclusive.
type HistoryFilter struct {
	Subject
	Node             string
	Shelves          []Shelf
	Outcomes         []string
	From, To         Instant // end times
	SlotFrom, SlotTo Instant
	OldestFirst      bool
	After            Position // At is the end time
	Limit            int
}

// Misfires is the table of misfire records.
type Misfires interface {
	Table[int64, Misfire]
	// List returns records by time recorded and id, newest first.
	List(ctx context.Context, filter MisfireFilter) ([]Misfire, error)
}

// MisfireFilter selects misfire records. Zero fields do not filter, and bounds are inclusive.
type MisfireFilter struct {
	Subject
	Reason   string
	From, To Instant  // times recorded
	Covering Instant  // a time from First to Last
	After    Position // At is the time recorded; Token is unused
	Limit    int
}

// Nodes is the table of check-in rows.
type Nodes interface {
	Table[string, Node]
	// CheckIn stores the node's Status and Uptime, sets CheckedIn by the database's clock and clears
	// Dead. It inserts the row, with Spec and Standby, if it is missing. It changes nothing if the
	// stored Uptime is not less, since a delayed check-in may arrive after a later one.
	CheckIn(ctx context.Context, node Node) error
	// All returns every row, by id.
	All(ctx context.Context) ([]Node, error)
}

// Entries is a key-value table.
type Entries interface {
	Table[string, Entry]
	// Ensure inserts an empty entry for each key that has none. In a [Write], Ensure and then Get with
	// [Wait] do not deadlock with others that do the same for overlapping keys.
	Ensure(ctx context.Context, keys []string) error
	List(ctx context.Context, filter EntryFilter) ([]Entry, error)
}

// EntryFilter selects entries.
type EntryFilter struct {
	Page
	Before   Instant // only entries whose At is earlier
	KeysOnly bool    // leave Value out
}
