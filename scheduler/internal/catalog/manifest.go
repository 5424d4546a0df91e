package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// heldVersions returns, sorted, the versions of a manifest that nodes hold. A quiet node counts until a
// peer has given it up, so that an outage changes nothing.
func heldVersions(name string, nodes []model.Node) []string {
	var hashes []string
	for _, node := range nodes {
		if node.Is.Manifest == name && node.Dead == 0 {
			hashes = append(hashes, node.Is.Version)
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// IsSynced reports whether the last Sync of a manifest saw the versions that the nodes hold.
func IsSynced(ctx context.Context, d *engine.Desk, name string, nodes []model.Node) (bool, error) {
	entries, err := d.Entries(jobstore.Mutexes).Get(ctx, []string{model.Key("manifest", name)}, jobstore.NoLock)
	return len(entries) == 1 && string(entries[0].Value) == model.Key(heldVersions(name, nodes)...), err
}

// Sync makes the stored definitions what the live versions of a node's manifest declare. The node's row
// must be written before it, in the same transaction or an earlier one.
func Sync(ctx context.Context, d *engine.Desk, own *Version) error {
	mutex, err := d.LockEntries(ctx, jobstore.Mutexes, model.Key("manifest", own.Name))
	if err != nil {
		return err
	}
	nodes, err := d.AllNodes(ctx)
	if err != nil {
		return err
	}
	held := heldVersions(own.Name, nodes)
	versions, err := liveVersions(ctx, d, own, held)
	if err != nil {
		return err
	}
	mutex[0].Value = []byte(model.Key(held...))
	if err := d.Entries(jobstore.Mutexes).Put(ctx, mutex); err != nil {
		return err
	}
	return (&editor{Desk: d, manifest: own.Name}).declare(ctx, versions)
}

// liveVersions introduces the node's own version if it is new, and returns the held ones, newest first.
// A version keeps the time of its first introduction for good, so an old node that restarts reverts nothing.
func liveVersions(ctx context.Context, d *engine.Desk, own *Version, held []string) ([]*Version, error) {
	var known []jobstore.Entry
	filter := jobstore.EntryFilter{Page: jobstore.Page{Prefix: model.Key(own.Name, "")}, KeysOnly: true}
	if err := d.EachEntry(ctx, jobstore.Manifests, filter, func(page []jobstore.Entry) error {
		known = append(known, page...)
		return nil
	}); err != nil {
		return nil, err
	}
	slices.SortFunc(known, func(a, b jobstore.Entry) int { return cmp.Compare(b.At, a.At) })
	ownKey := model.Key(own.Name, own.Hash)
	if !slices.ContainsFunc(known, func(e jobstore.Entry) bool { return e.Key == ownKey }) {
		entry := jobstore.Entry{Key: ownKey, Value: own.packed, At: d.Now}
		if len(known) > 0 {
			entry.At = max(entry.At, known[0].At+1) // even if the clock has stepped back
		}
		if err := d.Entries(jobstore.Manifests).Put(ctx, []jobstore.Entry{entry}); err != nil {
			return nil, err
		}
		known = slices.Insert(known, 0, entry)
	}
	const remembered = 100
	var versions []*Version
	var forgotten []string
	for age, entry := range known {
		switch {
		case entry.Key == ownKey:
			versions = append(versions, own)
		case slices.Contains(held, entry.Key[len(filter.Prefix):]):
			full, err := d.Entries(jobstore.Manifests).Get(ctx, []string{entry.Key}, jobstore.NoLock)
			if err != nil || len(full) == 0 {
				return nil, cmp.Or(err, jobstore.ErrContended)
			}
			version, err := unpackVersion(full[0])
			if err != nil {
				return nil, fmt.Errorf("stored manifest %q: %w", entry.Key, err)
			}
			versions = append(versions, version)
		case age >= remembered:
			forgotten = append(forgotten, entry.Key)
		}
	}
	return versions, d.Entries(jobstore.Manifests).Delete(ctx, forgotten)
}

func (ed *editor) declare(ctx context.Context, versions []*Version) error {
	definitions, calendars := merge(versions)
	ed.newest = map[string]declaredTrigger{}
	for _, job := range versions[0].Jobs {
		for _, t := range job.Triggers {
			ed.newest[t.Key] = t
		}
	}
	for _, name := range slices.Sorted(maps.Keys(calendars)) {
		if err := ed.putCalendar(ctx, name, calendars[name]); err != nil {
			return err
		}
	}
	if err := ed.releaseCalendars(ctx, calendars); err != nil {
		return err
	}
	if err := ed.putJobs(ctx, definitions.Jobs, Put); err != nil {
		return err
	}
	changed, err := ed.retireUndeclared(ctx, definitions)
	if err != nil {
		return err
	}
	return ed.store(ctx, Definitions{Triggers: changed}, Put)
}

// retireUndeclared retires the manifest's jobs and triggers that are not among the definitions, and
// returns the triggers that differ from what is stored. It locks nothing that stays as it is.
func (ed *editor) retireUndeclared(ctx context.Context, definitions Definitions) ([]jobstore.Trigger, error) {
	jobs, triggers := byKey(definitions.Jobs, engine.JobKey), byKey(definitions.Triggers, engine.TriggerKey)
	unchanged := map[string]bool{}
	var oldJobs, oldTriggers []string
	compare := func(rows []jobstore.Trigger) error {
		stored, err := ed.DecodeTriggers(ctx, rows)
		for i := range stored {
			old := &stored[i]
			if wanted := triggers[old.Key]; wanted != nil {
				row := *wanted
				row.Manifest, row.Kind = ed.manifest, old.Kind
				unchanged[old.Key] = sameTrigger(&model.Trigger{Trigger: &row}, old)
			} else if old.Manifest == ed.manifest && !old.State.Retired {
				oldTriggers = append(oldTriggers, old.Key)
			}
		}
		return err
	}
	if err := eachJob(ctx, ed.Desk, jobstore.JobFilter{Manifest: ed.manifest}, func(page []jobstore.Job) error {
		for i := range page {
			if jobs[page[i].Key] == nil && !ed.UseJob(&page[i]).State.Retired {
				oldJobs = append(oldJobs, page[i].Key)
			}
		}
		filter := jobstore.TriggerFilter{Jobs: engine.Map(page, engine.JobKey)}
		return engine.Pages(&filter.Page, engine.TriggerKey, func() ([]jobstore.Trigger, error) { return ed.Triggers().List(ctx, filter) }, compare)
	}); err != nil {
		return nil, err
	}
	changed := slices.DeleteFunc(slices.Clone(definitions.Triggers), func(t jobstore.Trigger) bool { return unchanged[t.Key] })
	return changed, ed.retire(ctx, oldJobs, oldTriggers)
}

func (ed *editor) retire(ctx context.Context, jobKeys, triggerKeys []string) error {
	jobs, err := ed.GetJobs(ctx, jobKeys, jobstore.Wait)
	if err != nil {
		return err
	}
	var rows []jobstore.Job
	for _, job := range jobs {
		job.State.Retired, job.State.Audience = true, ""
		rows = append(rows, job.Row())
		ed.Changed(Job, Retired, job.Key)
	}
	if err := ed.Jobs().Put(ctx, rows); err != nil {
		return err
	}
	triggers, err := ed.GetTriggers(ctx, triggerKeys, jobstore.Wait)
	if err != nil {
		return err
	}
	for i := range triggers {
		triggers[i].State.Retired = true
		ed.Changed(Trigger, Retired, triggers[i].Key)
		ed.Reopen(&triggers[i])
	}
	return ed.Flush(ctx)
}

// Diff returns what would change if a version were the only one of its manifest. It goes through the
// very edits that a node would make, and rolls them back.
func Diff(ctx context.Context, e *engine.Engine, version *Version) (changes []engine.Change, err error) {
	errDryRun := errors.New("dry run")
	err = e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
		err := (&editor{Desk: d, manifest: version.Name, dryRun: true}).declare(ctx, []*Version{version})
		changes = d.Changes()
		return cmp.Or(err, errDryRun)
	})
	if errors.Is(err, errDryRun) {
		return changes, nil
	}
	return nil, err
}
