package scheduler

import (
	"fmt"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// The client's errors wrap these. A schedule that cannot fire gives trigger.ErrNeverFires, and package
// jobstore has the errors of the database itself.
var (
	// ErrNotFound means that no such key, name or fire id is stored.
	ErrNotFound = model.ErrNotFound
	// ErrExists means that Create met a key that is taken.
	ErrExists = jobstore.ErrExists
	// ErrInvalid means that a definition, setting or argument makes no sense.
	ErrInvalid = model.ErrInvalid
	// ErrTooLarge means that a value is past a limit, which the error names.
	ErrTooLarge = model.ErrTooLarge
	// ErrConflict means that what is stored is not as the call needs it, such as at another version.
	ErrConflict = model.ErrConflict
	// ErrDeclared means that a definition belongs to a manifest, and must be changed there.
	ErrDeclared = model.ErrDeclared
	// ErrInUse means that a trigger uses the calendar, or a job follows the job, that was to be deleted.
	ErrInUse = model.ErrInUse
)

// When a handler's context ends, context.Cause gives one of these.
var (
	// ErrTimeout means that JobOptions.Timeout has passed. An error returned then is a failure.
	ErrTimeout = model.ErrTimeout
	// ErrCancelled means that someone has called Runs.Cancel.
	ErrCancelled = model.ErrCancelled
	// ErrReplaced means that a newer firing of a job with OverlapReplace is waiting.
	ErrReplaced = model.ErrReplaced
	// ErrShutdown means that the node's drain is over. The firing is handed back, with no attempt spent.
	ErrShutdown = model.ErrShutdown
	// ErrNoContact means that the node cannot check in, so another may soon take over. The firing is
	// handed back, with no attempt spent.
	ErrNoContact = model.ErrNoContact
	// ErrFenced means that the run was abandoned or has passed to another node. RunInfo.Complete and
	// State.Save return it too.
	ErrFenced = model.ErrFenced
)

// ErrLockLost is the cause with which the context of a function under [Locks.Do] ends, before the lock
// can pass on.
var ErrLockLost = model.ErrLockLost

// DefinitionError says which job or trigger is wrong, as found before anything was sent to the database.
type DefinitionError struct {
	// Job and Trigger are keys. Either may be empty.
	Job, Trigger string
	Err          error
}

// Error names the trigger or the job, and then the fault.
func (e *DefinitionError) Error() string {
	if e.Trigger != "" && e.Trigger != e.Job {
		return fmt.Sprintf("trigger %.200q: %v", e.Trigger, e.Err)
	}
	return fmt.Sprintf("job %.200q: %v", e.Job, e.Err)
}

// Unwrap returns Err.
func (e *DefinitionError) Unwrap() error { return e.Err }
