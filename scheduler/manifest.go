package scheduler

import (
	"cmp"
	"context"

	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// Manifest is the jobs that a program declares in code, up to 16 MiB of them. Its nodes keep them stored.
//
// While nodes hold different versions, as in a rolling deploy, the jobs of all of them stand, each as the
// most recently introduced version says. So an old node that restarts reverts nothing, and a rollback
// takes effect when the last new node has left. A job that no live version declares is retired: it keeps
// its state and its pause, and resumes as from a pause if it is declared again.
//
// The client can pause and fire a declared job, but not edit it.
type Manifest struct {
	// Name tells this program's manifest from others on the same database, which its nodes never touch.
	Name string
	Jobs []Job
	// Calendars are stored by name, for triggers to use.
	Calendars map[string]calendar.Calendar
}

// Check returns the first fault that can be found without a database, often as a [*DefinitionError].
func (m Manifest) Check() error {
	_, err := m.version(nil)
	return err
}

// version returns nil for the zero manifest.
func (m Manifest) version(private map[string]bool) (*catalog.Version, error) {
	if m.Name == "" && len(m.Jobs)+len(m.Calendars) == 0 {
		return nil, nil
	}
	if err := model.CheckKey("manifest name", m.Name); err != nil {
		return nil, err
	}
	definitions, err := define(m.Jobs, nil, "")
	if err != nil {
		return nil, err
	}
	calendars := make(map[string]string, len(m.Calendars))
	for name, c := range m.Calendars {
		if calendars[name], err = calendarText(name, c); err != nil {
			return nil, err
		}
	}
	return catalog.NewVersion(m.Name, definitions, calendars, func(kind string) bool { return private[kind] })
}

// Diff returns what would change if only nodes with this manifest were running, and changes nothing.
// It fails as such a node would fail to start.
func (c *Client) Diff(ctx context.Context, manifest Manifest) ([]Change, error) {
	version, err := manifest.version(nil)
	if err = cmp.Or(err, model.CheckKey("manifest name", manifest.Name)); err != nil {
		return nil, err
	}
	changes, err := catalog.Diff(ctx, c.engine, version)
	return engine.Map(changes, readChange), err
}
