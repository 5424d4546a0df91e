package model

import (
	"strings"

	"github.com/quartzite/quartzite/jobstore"
)

// GroupPause pauses every job and trigger whose key starts with Prefix, stored now or later.
type GroupPause struct {
	Prefix string
	Pause
}

// GroupPauseKey is the entry key of a group's pause. It is never empty, though a prefix may be.
func GroupPauseKey(prefix string) string { return Key("group", prefix) }

// ReadGroupPause decodes an entry in the table of pauses.
func ReadGroupPause(entry jobstore.Entry) GroupPause {
	return GroupPause{strings.TrimPrefix(entry.Key, GroupPauseKey("")), Pause{entry.At, string(entry.Value)}}
}

// GroupPauses is every paused group.
type GroupPauses []GroupPause

// Covering returns the first pause that covers a trigger or its job, or nil. Either key may be empty.
func (g GroupPauses) Covering(job, trigger string) *GroupPause {
	for i, pause := range g {
		if strings.HasPrefix(trigger, pause.Prefix) || strings.HasPrefix(job, pause.Prefix) {
			return &g[i]
		}
	}
	return nil
}

// Hold returns where a due trigger must wait because its job or group is paused, or zero.
func (g GroupPauses) Hold(job *Job, trigger string) jobstore.Queue {
	var jobKey string
	if job != nil {
		if jobKey = job.Key; job.State.Pause != nil || job.State.Retired {
			return JobHold(jobKey)
		}
	}
	if pause := g.Covering(jobKey, trigger); pause != nil {
		return GroupHold(pause.Prefix)
	}
	return 0
}
