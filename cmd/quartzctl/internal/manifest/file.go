// Package manifest reads the YAML file of command and HTTP jobs that quartzctl serve runs.
//
// The exported types mirror the file, and [File.Marshal] writes one. Only [File.Manifest] goes to the
// database: what a job does stays in the file.
package manifest

import (
	"errors"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// File is a manifest. Its methods other than Marshal need one that [Load] or [Parse] has returned.
type File struct {
	Name      string              `yaml:"name"`
	Calendars map[string]Calendar `yaml:"calendars,omitempty"`
	Jobs      []Job               `yaml:"jobs"`

	place    `yaml:"-"`
	path     string
	manifest scheduler.Manifest
}

// Job is a command or an HTTP request, with when and how it runs.
type Job struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description,omitempty"`

	// Timing is the job's own trigger, if it has a schedule. Triggers take their missing settings from it.
	Timing   `yaml:",inline"`
	Triggers []Trigger `yaml:"triggers,omitempty"`

	After       []string `yaml:"after,omitempty,flow"`
	On          string   `yaml:"on,omitempty"`
	JoinTimeout Duration `yaml:"join_timeout,omitempty"`

	Overlap string   `yaml:"overlap,omitempty"`
	Limit   int      `yaml:"limit,omitempty"`
	Timeout Duration `yaml:"timeout,omitempty"`
	// Retries is one less than Attempts. A job gives at most one of them.
	Retries    *int     `yaml:"retries,omitempty"`
	Attempts   *int     `yaml:"attempts,omitempty"`
	Backoff    Duration `yaml:"backoff,omitempty"`
	MaxBackoff Duration `yaml:"max_backoff,omitempty"`
	AtMostOnce bool     `yaml:"at_most_once,omitempty"`
	Patience   Duration `yaml:"patience,omitempty"`

	Shards    int      `yaml:"shards,omitempty"`
	Broadcast bool     `yaml:"broadcast,omitempty"`
	Labels    []string `yaml:"labels,omitempty,flow"`
	Sticky    bool     `yaml:"sticky,omitempty"`
	StickyKey string   `yaml:"sticky_key,omitempty"`

	Command Command `yaml:"command,omitempty,flow"`
	// Dir is relative to the manifest's folder. Without it a command runs in the node's working directory.
	Dir string `yaml:"dir,omitempty"`
	// Env is added, as written, to what a command inherits from the node.
	Env map[string]string `yaml:"env,omitempty"`
	// PassEnv names secrets of the node, such as QUARTZ_DB, that the command is to inherit all the same.
	PassEnv            []string `yaml:"pass_env,omitempty,flow"`
	Stdin              string   `yaml:"stdin,omitempty"`
	PermanentExitCodes []int    `yaml:"permanent_exit_codes,omitempty,flow"`

	HTTP *HTTP `yaml:"http,omitempty"`

	place `yaml:"-"`
}

// Trigger is one of a job's further schedules. Its key is the job's name, followed by a slash and Name if it has one.
type Trigger struct {
	Name        string `yaml:"name,omitempty"`
	Description string `yaml:"description,omitempty"`
	Timing      `yaml:",inline"`

	place `yaml:"-"`
}

// Timing says when a trigger fires. At most one of Cron, Every, At, Delay, RRule and Schedule is given.
type Timing struct {
	Cron    string `yaml:"cron,omitempty"`
	Dialect string `yaml:"dialect,omitempty"`
	// Every is a rate such as "10s" or a calendar interval such as "2 months". From, To and Days make it a daily interval.
	Every string   `yaml:"every,omitempty"`
	From  string   `yaml:"from,omitempty"`
	To    string   `yaml:"to,omitempty"`
	Days  []string `yaml:"days,omitempty,flow"`
	At    string   `yaml:"at,omitempty"`
	Delay Duration `yaml:"delay,omitempty"`
	RRule string   `yaml:"rrule,omitempty"`
	// Schedule is any schedule in its stored text.
	Schedule string `yaml:"schedule,omitempty"`
	Repeat   *int   `yaml:"repeat,omitempty"`

	Zone             string   `yaml:"zone,omitempty"`
	Start            string   `yaml:"start,omitempty"`
	End              string   `yaml:"end,omitempty"`
	Calendar         string   `yaml:"calendar,omitempty"`
	Jitter           Duration `yaml:"jitter,omitempty"`
	Priority         int32    `yaml:"priority,omitempty"`
	Misfire          string   `yaml:"misfire,omitempty"`
	MisfireThreshold Duration `yaml:"misfire_threshold,omitempty"`
}

// HTTP is a request. In its URL, header values and body, ${NAME} stands for a variable of the node's environment.
type HTTP struct {
	// Method is GET by default, or POST if there is a body.
	Method  string            `yaml:"method,omitempty"`
	URL     string            `yaml:"url"`
	Headers map[string]string `yaml:"headers,omitempty"`
	Body    string            `yaml:"body,omitempty"`

	place `yaml:"-"`
}

// Calendar excludes whatever any of its fields does.
type Calendar struct {
	Annual       []string `yaml:"annual,omitempty,flow"`
	Monthly      []string `yaml:"monthly,omitempty,flow"`
	Weekly       []string `yaml:"weekly,omitempty,flow"`
	Holiday      []string `yaml:"holiday,omitempty,flow"`
	ICS          []string `yaml:"ics,omitempty,flow"`
	Daily        string   `yaml:"daily,omitempty"`
	DailyOutside string   `yaml:"daily_outside,omitempty"`
	Cron         string   `yaml:"cron,omitempty"`
	Zone         string   `yaml:"zone,omitempty"`
	// Base names another calendar of the file.
	Base string `yaml:"base,omitempty"`

	place `yaml:"-"`
}

// Command is a program and its arguments. A file may give a line of text instead, which the system's shell runs.
type Command []string

// Duration is written as "90s", "1h30m" or "3d".
type Duration time.Duration

// MarshalText writes the duration as [time.Duration] does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText ignores spacing and refuses a negative duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := trigger.ParseDuration(string(text))
	if err != nil {
		return err
	}
	if parsed < 0 {
		return errors.New("it cannot be negative")
	}
	*d = Duration(parsed)
	return nil
}

// Marshal returns the file as YAML, without the fields that are zero. It checks nothing: [Parse] the result for that.
func (f *File) Marshal() ([]byte, error) {
	return yaml.Dump(f, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
}

// Manifest returns what a node stores of the file: jobs without their commands and requests, triggers and calendars.
func (f *File) Manifest() scheduler.Manifest { return f.manifest }

// Kind is the kind of all the file's jobs. One kind for each manifest keeps the cost of polling the same
// for any number of jobs.
func (f *File) Kind() string { return "serve." + f.Name }
