package engine

import (
	"context"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// lockJobs loads the batch's jobs, and locks those whose firings may have to take turns.
func (b *batch) lockJobs(ctx context.Context, runs []model.Run, triggers []jobstore.Trigger) error {
	var all, exclusive []string
	want := func(job string, needsSeat bool) {
		if job != "" {
			if all = append(all, job); needsSeat && !b.unlocked[job] {
				exclusive = append(exclusive, job)
			}
		}
	}
	for _, run := range runs {
		want(run.Job, run.State.PartOf == 0)
	}
	for i := range triggers {
		want(triggers[i].Job, true)
	}
	locked, err := b.GetJobs(ctx, slices.Compact(exclusive), jobstore.Skip)
	if err != nil {
		return err
	}
	b.lockedJobs = make(map[string]bool, len(locked))
	for _, job := range locked {
		b.lockedJobs[job.Key] = true
	}
	if err := b.LoadJobs(ctx, all); err != nil {
		return err
	}
	const remembered = 10_000
	if b.unlocked == nil || len(b.unlocked) > remembered {
		b.unlocked = map[string]bool{}
	}
	for key, job := range b.jobs {
		if job != nil && job.Options.Seats() == 0 {
			b.unlocked[key] = true
		} else {
			delete(b.unlocked, key)
		}
	}
	return nil
}

// lockDefaultLanes locks the lanes of the ownerless runs of default jobs.
func (b *batch) lockDefaultLanes(ctx context.Context, runs []model.Run) error {
	var mutexes, triggers []string
	for _, run := range runs {
		if run.Job == "" && b.laneOf(&run) != 0 {
			mutexes, triggers = append(mutexes, model.KindMutex(run.Kind)), append(triggers, run.Trigger)
		}
	}
	if len(mutexes) == 0 {
		return nil
	}
	entries, err := b.Entries(jobstore.Mutexes).Get(ctx, mutexes, jobstore.Skip)
	if err != nil {
		return err
	}
	b.lockedKinds = map[string]bool{}
	for _, entry := range entries {
		b.lockedKinds[entry.Key] = true
	}
	_, b.busyTriggers, err = lockOrSkip(ctx, b.Triggers(), triggers, jobstore.Skip, TriggerKey)
	return err
}
