package scheduler

import (
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
)

// Change is one edit of what is defined.
type Change struct {
	Subject Subject `json:"subject"`
	Action  Action  `json:"action"`
	Key     string  `json:"key"`
}

// Subject is the sort of thing that a key names. Later releases may add more.
type Subject string

// The subjects.
const (
	SubjectJob      Subject = catalog.Job
	SubjectTrigger  Subject = catalog.Trigger
	SubjectCalendar Subject = catalog.Calendar
	// SubjectGroup has a prefix for its key, and the empty one is everything.
	SubjectGroup Subject = catalog.Group
)

// Action is what a [Change] does to its subject. Later releases may add more.
type Action string

// The actions.
const (
	ActionCreated Action = catalog.Created
	ActionUpdated Action = catalog.Updated
	ActionDeleted Action = catalog.Deleted
	ActionPaused  Action = catalog.Paused
	ActionResumed Action = catalog.Resumed
	// ActionRetired is for what its manifest no longer declares. It stays stored, and does not fire.
	ActionRetired Action = catalog.Retired
)

func readChange(c *engine.Change) Change { return Change{Subject(c.Subject), Action(c.Action), c.Key} }
