package scheduler

import (
	"encoding/json"
	"time"

	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger"
)

// duration is a time.Duration that JSON shows as people write it, such as "1h30m0s". It reads "3d" too.
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := trigger.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

type plainOptions JobOptions

type optionsJSON struct {
	plainOptions
	Timeout     duration `json:"timeout,omitzero"`
	Backoff     duration `json:"backoff,omitzero"`
	MaxBackoff  duration `json:"max_backoff,omitzero"`
	Patience    duration `json:"patience,omitzero"`
	JoinTimeout duration `json:"join_timeout,omitzero"`
}

func (o JobOptions) json() optionsJSON {
	return optionsJSON{plainOptions(o), duration(o.Timeout), duration(o.Backoff), duration(o.MaxBackoff), duration(o.Patience), duration(o.JoinTimeout)}
}

// MarshalJSON writes durations as text, such as "1h30m0s".
func (o JobOptions) MarshalJSON() ([]byte, error) { return json.Marshal(o.json()) }

// UnmarshalJSON undoes MarshalJSON, and refuses unknown fields.
func (o *JobOptions) UnmarshalJSON(text []byte) error {
	j := o.json()
	err := model.DecodeStrictly(text, &j)
	*o = JobOptions(j.plainOptions)
	o.Timeout, o.Backoff, o.MaxBackoff = time.Duration(j.Timeout), time.Duration(j.Backoff), time.Duration(j.MaxBackoff)
	o.Patience, o.JoinTimeout = time.Duration(j.Patience), time.Duration(j.JoinTimeout)
	return err
}

type plainTrigger Trigger

type triggerJSON struct {
	plainTrigger
	Jitter           duration `json:"jitter,omitzero"`
	MisfireThreshold duration `json:"misfire_threshold,omitzero"`
}

func (t Trigger) json() triggerJSON {
	return triggerJSON{plainTrigger(t), duration(t.Jitter), duration(t.MisfireThreshold)}
}

// MarshalJSON writes durations as text, such as "1h30m0s".
func (t Trigger) MarshalJSON() ([]byte, error) { return json.Marshal(t.json()) }

// UnmarshalJSON undoes MarshalJSON, and refuses unknown fields.
func (t *Trigger) UnmarshalJSON(text []byte) error {
	j := t.json()
	err := model.DecodeStrictly(text, &j)
	*t = Trigger(j.plainTrigger)
	t.Jitter, t.MisfireThreshold = time.Duration(j.Jitter), time.Duration(j.MisfireThreshold)
	return err
}
