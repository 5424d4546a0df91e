// Package catalog edits definitions: jobs, triggers, calendars, pauses and manifests. The client and a
// node's manifest go through the same code, so both keep the same promises.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// The subjects and actions of an engine.Change.
const (
	Job      = "job"
	Trigger  = "trigger"
	Calendar = "calendar"
	Group    = "group"

	Created = "created"
	Updated = "updated"
	Deleted = "deleted"
	Paused  = "paused"
	Resumed = "resumed"
	Retired = "retired"
)

// Mode says what a write expects to find.
type Mode int

// The modes.
const (
	Create Mode = iota // nothing
	Put                // anything
	Update             // the version that the definition names
)

// Definitions are checked jobs and triggers, as rows that have no progress yet.
type Definitions struct {
	Jobs     []jobstore.Job
	Triggers []jobstore.Trigger
}

// editor is one transaction's edits, on behalf of a manifest or, if that is empty, of a client.
type editor struct {
	*engine.Desk
	manifest string
	dryRun   bool // which does not know the nodes' handlers
	// newest holds the triggers of the manifest's newest version, by key.
	newest map[string]declaredTrigger
	held   map[string]bool // by manifest: whether a node holds it
}

// Store writes definitions, all or none.
func Store(ctx context.Context, e *engine.Engine, definitions Definitions, mode Mode) error {
	var err error
	for range 3 { // a Put may lose the race to insert a key, and then finds it
		err = e.Write(ctx, func(ctx context.Context, d *engine.Desk) error {
			return (&editor{Desk: d}).store(ctx, definitions, mode)
		})
		if !errors.Is(err, jobstore.ErrExists) {
			return err
		}
		if mode == Create {
			return nameTaken(ctx, e, definitions, err)
		}
	}
	return err
}

func (ed *editor) store(ctx context.Context, definitions Definitions, mode Mode) error {
	if err := ed.putJobs(ctx, definitions.Jobs, mode); err != nil {
		return err
	}
	if len(definitions.Jobs) > 0 && mode == Update {
		mode = Put // the versions that count are the jobs'
	}
	for page := range slices.Chunk(definitions.Triggers, 10*engine.PageSize) {
		if err := ed.putTriggers(ctx, page, mode); err != nil {
			return err
		}
	}
	return nil
}

// nameTaken finds out which key a failed Create met.
func nameTaken(ctx context.Context, e *engine.Engine, definitions Definitions, cause error) error {
	if _, named := errors.AsType[*existsError](cause); named {
		return cause
	}
	_ = e.Read(ctx, func(ctx context.Context, d *engine.Desk) error {
		triggers, err := d.Triggers().Get(ctx, engine.Map(definitions.Triggers, engine.TriggerKey), jobstore.NoLock)
		if len(triggers) > 0 {
			cause = &existsError{Trigger, slices.Min(engine.Map(triggers, engine.TriggerKey))}
		}
		return err
	})
	return cause
}

type existsError struct{ subject, key string }

func (e *existsError) Error() string {
	return fmt.Sprintf("%s %q %s", e.subject, e.key, jobstore.ErrExists)
}
func (e *existsError) Unwrap() error { return jobstore.ErrExists }

// stored is what a write finds under a key.
type stored struct {
	exists   bool
	manifest string
	retired  bool
	version  int64
}

// mayWrite checks a write against what it finds. A manifest takes over what a client made, and what
// another manifest has let go of.
func (ed *editor) mayWrite(subject, key string, found stored, mode Mode, version int64) error {
	switch {
	case !found.exists && mode == Update:
		return model.NotFound(subject, key)
	case !found.exists:
		return nil
	case mode == Create:
		return &existsError{subject, key}
	case found.manifest != "" && ed.manifest == "":
		return fmt.Errorf("%s %q is %w, %q: change it there", subject, key, model.ErrDeclared, found.manifest)
	case found.manifest != "" && found.manifest != ed.manifest && !found.retired:
		return fmt.Errorf("%s %q is %w of another name, %q: remove it from that one, or delete it once no node runs that one",
			subject, key, model.ErrDeclared, found.manifest)
	case mode == Update && found.version != version:
		return fmt.Errorf("%w: %s %q is at version %d, not %d", model.ErrConflict, subject, key, found.version, version)
	}
	return nil
}

// mayDelete refuses what a running node declares.
func (ed *editor) mayDelete(ctx context.Context, subject, key, manifest string, retired bool) error {
	if manifest == "" || retired {
		return nil
	}
	if ed.held == nil {
		nodes, err := ed.AllNodes(ctx)
		if err != nil {
			return err
		}
		ed.held = map[string]bool{}
		for _, node := range nodes {
			ed.held[node.Is.Manifest] = ed.held[node.Is.Manifest] || node.Live(ed.Now)
		}
	}
	if ed.held[manifest] {
		return fmt.Errorf("%s %q is %w, %q: remove it there", subject, key, model.ErrDeclared, manifest)
	}
	return nil
}

func byKey[T any](items []T, key func(*T) string) map[string]*T {
	index := make(map[string]*T, len(items))
	for i := range items {
		index[key(&items[i])] = &items[i]
	}
	return index
}
