package model

import "strconv"

// StateScope is the start of the entry keys of a job's state or, on a default job, a trigger's.
func StateScope(job, trigger string) string {
	if job != "" {
		return Key("job", job, "")
	}
	return Key("trigger", trigger, "")
}

// ShardScope is the entry key of one shard's state.
func ShardScope(job, trigger string, shard int) string {
	return StateScope(job, trigger) + strconv.Itoa(shard)
}

// StateKey is the entry key of the state that a run sees. Each shard has its own.
func (r *Run) StateKey() string {
	if r.State.Shards > 0 && !r.State.Pinned {
		return ShardScope(r.Job, r.Trigger, r.State.Shard)
	}
	return StateScope(r.Job, r.Trigger)
}

// KindMutex is the entry that stands in for the row of a kind's default job.
func KindMutex(kind string) string { return Key("kind", kind) }
