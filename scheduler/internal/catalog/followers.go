package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// link is a change of the jobs that a job runs after.
type link struct {
	job         string
	before, now []string
}

// relink keeps the index from parents to followers, once the changed jobs are written. All such edits
// take turns, so that no two can close a cycle between them.
func (ed *editor) relink(ctx context.Context, links []link) error {
	if len(links) == 0 {
		return nil
	}
	if _, err := ed.LockEntries(ctx, jobstore.Mutexes, "followers"); err != nil {
		return err
	}
	if err := ed.checkGraph(ctx, links); err != nil {
		return err
	}
	var parents []string
	for _, l := range links {
		parents = append(append(parents, l.before...), l.now...)
	}
	entries, err := ed.Entries(jobstore.Followers).Get(ctx, parents, jobstore.Wait)
	if err != nil {
		return err
	}
	followers := map[string][]string{}
	for _, entry := range entries {
		followers[entry.Key], _ = model.Decode[[]string](entry.Value)
	}
	for _, l := range links {
		for _, parent := range l.before {
			followers[parent] = slices.DeleteFunc(followers[parent], func(key string) bool { return key == l.job })
		}
		for _, parent := range l.now {
			followers[parent] = append(followers[parent], l.job)
		}
	}
	var followed []jobstore.Entry
	var unfollowed []string
	for parent, keys := range followers {
		if keys = slices.Compact(slices.Sorted(slices.Values(keys))); len(keys) == 0 {
			unfollowed = append(unfollowed, parent)
		} else {
			followed = append(followed, jobstore.Entry{Key: parent, Value: []byte(model.Encode(&keys)), At: ed.Now})
		}
	}
	if err := ed.Entries(jobstore.Followers).Delete(ctx, unfollowed); err != nil {
		return err
	}
	return ed.Entries(jobstore.Followers).Put(ctx, followed)
}

// checkGraph refuses a parent that does not exist, and a cycle.
func (ed *editor) checkGraph(ctx context.Context, links []link) error {
	after := map[string][]string{}
	for next := engine.Map(links, func(l *link) string { return l.job }); len(next) > 0; {
		jobs, err := ed.GetJobs(ctx, next, jobstore.NoLock)
		if err != nil {
			return err
		}
		next = nil
		for _, job := range jobs {
			if job.Deleted == 0 {
				after[job.Key] = job.Options.After
			}
		}
		for _, job := range jobs {
			for _, parent := range after[job.Key] {
				if _, seen := after[parent]; !seen {
					next = append(next, parent)
				}
			}
		}
	}
	done := map[string]bool{} // false while a job is on the path
	for _, l := range links {
		for _, parent := range l.now {
			if _, exists := after[parent]; !exists {
				return fmt.Errorf("job %q runs after %w", l.job, model.NotFound(Job, parent))
			}
		}
		if cycle := findCycle(l.job, after, done); cycle != nil {
			slices.Reverse(cycle)
			return fmt.Errorf("%w follow-up, it makes a cycle: %s", model.ErrInvalid, strings.Join(cycle, " after "))
		}
	}
	return nil
}

// findCycle returns a path from a cycle back to job, or nil.
func findCycle(job string, after map[string][]string, done map[string]bool) []string {
	if finished, seen := done[job]; seen {
		if finished {
			return nil
		}
		return []string{job}
	}
	done[job] = false
	for _, parent := range after[job] {
		if path := findCycle(parent, after, done); path != nil {
			return append(path, job)
		}
	}
	done[job] = true
	return nil
}
