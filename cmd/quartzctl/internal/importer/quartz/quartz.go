// Package quartz reads a Java Quartz scheduler's definitions, from its tables or from quartz_jobs.xml, and
// turns them into an adoption.
package quartz

import (
	"encoding/json"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// Note is the outcome of a finding about something that is carried over, but differs or needs attention.
const Note scheduler.AdoptOutcome = "note"

// Options say what Quartz's own records do not.
type Options struct {
	// Kinds maps job classes to kinds. A class that it lacks is its own kind.
	Kinds map[string]string
	// Zone is the default zone of Quartz's JVM. What depends on it is refused without it.
	Zone string
	// KeyPrefix goes before every key and calendar name.
	KeyPrefix        string
	MisfireThreshold time.Duration
	// CutOver says that Quartz has stopped, so that what it shows as running was interrupted.
	CutOver bool
	Now     time.Time
}

// Plan is what can be carried over, with findings on the rest.
type Plan struct {
	Adoption scheduler.Adoption
	Findings []scheduler.Adopted
	// Unmapped holds, by key, the classes of the jobs for which no kind was given.
	Unmapped map[string]string
}

type key struct{ group, name string }

func (o *Options) keyOf(k key) string { return o.KeyPrefix + k.group + "/" + k.name }

// data is a JobDataMap, or why it cannot be read.
type data struct {
	values map[string]json.RawMessage
	err    error
}

type job struct {
	key
	description, class                             string
	durable, exclusive, updatesData, wantsRecovery bool
	data                                           data
	err                                            error
}

// The types of trigger, as Quartz's tables name them.
const (
	simpleType   = "SIMPLE"
	cronType     = "CRON"
	intervalType = "CAL_INT"
	dailyType    = "DAILY_I"
)

type quartzTrigger struct {
	key
	job                    key
	description, calendar  string
	state, kind            string
	start, end, next, last time.Time
	priority, misfire      int64
	data                   data
	details
	err error
}

// details are what depends on a trigger's type.
type details struct {
	cron, zone, unit         string
	interval, repeats, fired int64
	days, window             string // of a daily interval: "2,3,4" and "9,0,0,17,30,0"
	skipsGaps                bool
}

// firing is a job that Quartz shows as running.
type firing struct {
	id            string
	trigger, job  key
	slot          time.Time
	wantsRecovery bool
}

// Definitions are one Quartz scheduler's, as it keeps them.
type Definitions struct {
	// Source names where they came from.
	Source string

	jobs         []job
	triggers     []quartzTrigger
	calendars    map[string][]byte
	pausedGroups []string
	firings      []firing
	checkIns     map[string]checkIn
	findings     []scheduler.Adopted
	// stateless says that the triggers have no next fire time, and start from now.
	stateless bool
}
