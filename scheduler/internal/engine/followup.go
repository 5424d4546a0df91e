package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// conclusion is a job's firing that has ended for good.
type conclusion struct {
	model.Run
	outcome string
}

// arrival is a conclusion that a follow-up job waits for.
type arrival struct {
	*conclusion
	follower *model.Job
}

// followUp stores the runs that follow concluded firings, in the transaction that concludes them.
func (d *Desk) followUp(ctx context.Context, concluded []conclusion) error {
	arrivals, err := d.arrivals(ctx, concluded)
	if err != nil || len(arrivals) == 0 {
		return err
	}
	pauses, err := d.GroupPauses(ctx)
	if err != nil {
		return err
	}
	joining := map[string][]arrival{}
	for _, a := range arrivals {
		if options := a.follower.Options; options.IsJoin() {
			key := model.Key(a.follower.Key, strconv.FormatInt(int64(a.Slot), 10))
			joining[key] = append(joining[key], a)
		} else if options.Follows(a.outcome) {
			d.startFollower(a, pauses)
		}
	}
	return d.join(ctx, joining, pauses)
}

func (d *Desk) arrivals(ctx context.Context, concluded []conclusion) ([]arrival, error) {
	parents := slices.Compact(Map(concluded, func(c *conclusion) string { return c.Job }))
	entries, err := d.Entries(jobstore.Followers).Get(ctx, parents, jobstore.NoLock)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	followers := map[string][]string{}
	for _, entry := range entries {
		followers[entry.Key], _ = model.Decode[[]string](entry.Value)
	}
	if err := d.LoadJobs(ctx, slices.Concat(slices.Collect(maps.Values(followers))...)); err != nil {
		return nil, err
	}
	var arrivals []arrival
	for i := range concluded {
		for _, key := range followers[concluded[i].Job] {
			if job := d.Job(key); job != nil && job.Deleted == 0 && !job.State.Retired && slices.Contains(job.Options.After, concluded[i].Job) {
				arrivals = append(arrivals, arrival{&concluded[i], job})
			}
		}
	}
	return arrivals, nil
}

func (d *Desk) startFollower(a arrival, pauses model.GroupPauses) {
	job := a.follower
	// A firing that is retried by hand concludes once more, as a later attempt.
	id := model.DeriveID(a.ID, a.Attempt, model.Hash(job.Key))
	// If the parent is paused too, this is one of the last to come, and waits for the resume.
	if pauses.Hold(job, "") != 0 && pauses.Covering(a.Job, a.Trigger) == nil {
		d.Record(d.missedFollowUp(id, job, a.Slot, model.MissedPaused, "it was to follow "+a.Job), 1)
		return
	}
	run := model.Run{
		Run: &jobstore.Run{
			ID: id, Slot: a.Slot, Previous: a.Previous, Kind: job.Kind, Job: job.Key, Zone: a.Zone, Args: job.Args, Rank: a.Rank,
			Standing: jobstore.Standing{Due: d.Now, Attempt: 1},
		},
		State: model.RunNotes{
			Lineage:  model.Lineage{Origin: model.OriginFollowUp, Parent: model.FireIDOf(a.Run.Run).String()},
			Metadata: a.State.Metadata,
		},
	}
	d.offerNew(&run)
}

// offerNew queues a new ownerless run, whose job is loaded.
func (d *Desk) offerNew(run *model.Run) {
	run.Offer(d.Job(run.Job).Route(run.Kind))
	d.Expect(run.Due)
	d.newRuns = append(d.newRuns, run.Row())
}

func (d *Desk) missedFollowUp(id int64, job *model.Job, slot jobstore.Instant, reason, detail string) jobstore.Misfire {
	return jobstore.Misfire{
		ID: id, Kind: job.Kind, Job: job.Key, First: slot, Last: slot, Count: 1,
		Reason: reason, Detail: model.Clean(detail, model.MaxText), Recorded: d.Now,
	}
}

// join counts arrivals under each join's lock, and starts the joins that are now complete. A failed
// parent is recorded at once, but the others' arrivals are kept, since it may yet be retried by hand.
func (d *Desk) join(ctx context.Context, joining map[string][]arrival, pauses model.GroupPauses) error {
	if len(joining) == 0 {
		return nil
	}
	entries, err := d.LockEntries(ctx, jobstore.Joins, slices.Sorted(maps.Keys(joining))...)
	if err != nil {
		return err
	}
	var open []jobstore.Entry
	var complete []string
	var outdated []int64
	for _, entry := range entries {
		join, _ := model.Decode[model.Join](entry.Value)
		recordID := model.Hash(entry.Key)
		var last arrival
		for _, last = range joining[entry.Key] {
			if last.outcome == model.Succeeded {
				join.Arrived = append(join.Arrived, last.Job)
			} else {
				join.Recorded = true
				detail := fmt.Sprintf("missing parent %s: its firing %s ended as %s", last.Job, model.FireIDOf(last.Run.Run), last.outcome)
				d.Record(d.missedFollowUp(recordID, last.follower, last.Slot, model.MissedJoin, detail), 1)
			}
		}
		if len(missingParents(last.follower, join)) == 0 {
			d.startFollower(last, pauses)
			delete(d.misfires, recordID)
			if complete = append(complete, entry.Key); join.Recorded {
				outdated = append(outdated, recordID)
			}
			continue
		}
		if entry.At == 0 {
			entry.At = d.Now.Add(last.follower.Options.JoinWait())
		}
		entry.Value = []byte(model.Encode(&join))
		open = append(open, entry)
	}
	if err := d.Misfires().Delete(ctx, outdated); err != nil {
		return err
	}
	if err := d.Entries(jobstore.Joins).Delete(ctx, complete); err != nil {
		return err
	}
	return d.Entries(jobstore.Joins).Put(ctx, open)
}

func missingParents(job *model.Job, join model.Join) []string {
	return slices.DeleteFunc(slices.Clone(job.Options.After), func(parent string) bool { return slices.Contains(join.Arrived, parent) })
}

// expireJoins records and removes joins that have waited their time.
func (d *Desk) expireJoins(ctx context.Context, keys []string) error {
	entries, err := d.Entries(jobstore.Joins).Get(ctx, keys, jobstore.Skip)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e jobstore.Entry) bool { return e.At >= d.Now })
	if err := d.LoadJobs(ctx, Map(entries, func(e *jobstore.Entry) string { return model.SplitKey(e.Key)[0] })); err != nil {
		return err
	}
	// A parent that comes after the timeout opens the join anew, and must not get the others blamed.
	earlier, err := d.Misfires().Get(ctx, Map(entries, func(e *jobstore.Entry) int64 { return model.Hash(e.Key) }), jobstore.NoLock)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if slices.ContainsFunc(earlier, func(m jobstore.Misfire) bool { return m.ID == model.Hash(entry.Key) }) {
			continue
		}
		parts := model.SplitKey(entry.Key)
		slot, _ := strconv.ParseInt(parts[len(parts)-1], 10, 64)
		if join, _ := model.Decode[model.Join](entry.Value); !join.Recorded && d.Job(parts[0]) != nil {
			job := d.Job(parts[0])
			detail := fmt.Sprintf("missing parent %s: it did not succeed for this slot in the %s after %s did",
				strings.Join(missingParents(job, join), ", "), job.Options.JoinWait(), strings.Join(join.Arrived, ", "))
			d.Record(d.missedFollowUp(model.Hash(entry.Key), job, jobstore.Instant(slot), model.MissedJoin, detail), 1)
		}
	}
	return d.Entries(jobstore.Joins).Delete(ctx, Map(entries, EntryKey))
}
