package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Status is the cluster at a glance.
type Status struct {
	// Now is the database's time.
	Now time.Time `json:"now"`
	// Healthy says that there are no Problems: a node is running, none is cut off or dead, no run is stuck,
	// no trigger is broken or missing slots for want of a node, and nothing has waited for a node for more than a minute.
	Healthy  bool     `json:"healthy"`
	Problems []string `json:"problems,omitempty"`

	Nodes []NodeInfo `json:"nodes"`
	// Overdue is what has waited longest for a node, leaving out what is paused or waits for a busy job.
	Overdue      *Overdue `json:"overdue,omitzero"`
	PausedGroups []Pause  `json:"paused_groups,omitempty"`
	// Misfires and Failures are the last five of the past 24 hours.
	Misfires []Misfire   `json:"misfires,omitempty"`
	Failures []RunRecord `json:"failures,omitempty"`
}

// Overdue is a trigger, or an open run, that is due and has not been taken by a node.
type Overdue struct {
	Kind    string    `json:"kind"`
	Job     string    `json:"job,omitzero"`
	Trigger string    `json:"trigger,omitzero"`
	FireID  string    `json:"fire_id,omitzero"` // of an open run
	Since   time.Time `json:"since"`
	// Why says what keeps the nodes from taking it.
	Why string `json:"why"`
}

// recent is how many of each kind of trouble a status shows.
const recent = 5

// Status returns the state of the cluster. Its cost does not grow with the number of triggers or runs.
func (c *Client) Status(ctx context.Context) (Status, error) {
	const day = 24 * time.Hour
	cluster, err := engine.Query(ctx, c.engine, readCluster)
	if err != nil {
		return Status{}, err
	}
	s := Status{Now: cluster.now.Time(), Nodes: cluster.infos()}
	if s.Overdue, err = c.overdue(ctx, cluster); err != nil {
		return s, err
	}
	if s.PausedGroups, err = c.Groups().Paused(ctx); err != nil {
		return s, err
	}
	if s.Misfires, err = Collect(c.Misfires().List(ctx, MisfireFilter{From: s.Now.Add(-day), Limit: recent})); err != nil {
		return s, err
	}
	failed := slices.DeleteFunc(RunStates(), func(state RunState) bool { return !state.IsFailure() })
	failures := RunFilter{States: failed, From: s.Now.Add(-day), Limit: recent}
	if s.Failures, err = Collect(c.Runs().List(ctx, failures)); err != nil {
		return s, err
	}
	s.findClusterProblems()
	err = c.engine.Read(ctx, func(ctx context.Context, d *engine.Desk) error { return s.findTriggerProblems(ctx, d, cluster) })
	s.Healthy = len(s.Problems) == 0
	return s, err
}

func (s *Status) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

// findTriggerProblems finds triggers that are broken, and those that keep missing slots for want of a node.
// A policy that skips moves such a trigger along, so it need never look overdue.
func (s *Status) findTriggerProblems(ctx context.Context, d *engine.Desk, cluster cluster) error {
	rows, err := d.Triggers().Take(ctx, jobstore.NoLock, jobstore.Range{Queue: model.Shelved, To: jobstore.Never, Limit: recent})
	if err != nil {
		return err
	}
	missing, err := d.Triggers().Get(ctx, engine.Map(s.Misfires, func(m *Misfire) string { return m.Trigger }), jobstore.NoLock)
	if err != nil {
		return err
	}
	missing = slices.DeleteFunc(missing, func(t jobstore.Trigger) bool {
		return !model.Routes.Has(t.Queue) || s.Overdue != nil && s.Overdue.Trigger == t.Key && len(s.Problems) > 0
	})
	triggers, err := d.DecodeTriggers(ctx, append(rows, missing...))
	anyRunning := slices.ContainsFunc(s.Nodes, func(n NodeInfo) bool { return n.State == NodeRunning })
	for _, t := range triggers {
		if t.Queue == model.Shelved {
			s.problem("trigger %s is broken: %s", t.Key, t.State.Problem)
		} else if why := cluster.whyNotTaken(t.Kind, d.Job(t.Job)); anyRunning && why.Cause == CauseNoNode && t.State.Record != nil && t.State.Record.Stalled {
			s.problem("%s is missing its slots: %s", t.Key, why.Text)
		}
	}
	return err
}

func (s *Status) findClusterProblems() {
	running := false
	for _, node := range s.Nodes {
		running = running || node.State == NodeRunning
		if node.State == NodeCutOff || node.State == NodeDead {
			s.problem("node %s has not checked in for %s", node.ID, brief(s.Now.Sub(node.CheckedInAt)))
		} else if node.Stuck > 0 {
			s.problem("node %s has %d stuck runs", node.ID, node.Stuck)
		}
	}
	if !running {
		s.problem("no node is running")
	}
	if o := s.Overdue; o != nil && s.Now.Sub(o.Since) > model.DefaultThreshold {
		s.problem("%s is %s overdue: %s", cmp.Or(o.Trigger, o.Job), brief(s.Now.Sub(o.Since)), o.Why)
	}
}

// brief rounds a duration for a sentence.
func brief(d time.Duration) time.Duration {
	if d.Abs() < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}

func (c *Client) overdue(ctx context.Context, cluster cluster) (*Overdue, error) {
	const slack = time.Second // nodes take what is due within a poll
	t, run, err := c.engine.Overdue(ctx, cluster.now.Add(-slack))
	if err != nil || t == nil && run == nil {
		return nil, err
	}
	return engine.Query(ctx, c.engine, func(ctx context.Context, d *engine.Desk) (*Overdue, error) {
		var o Overdue
		if run != nil {
			o = Overdue{Kind: run.Kind, Job: run.Job, Trigger: run.Trigger, FireID: model.FireIDOf(run).String(), Since: run.Due.Time()}
		} else {
			o = Overdue{Kind: t.Kind, Job: t.Job, Trigger: t.Key, Since: t.Due.Time()}
			// The misfire policy moves a stuck trigger along, but it has been stuck since its first missed slot.
			if missed := c.engine.Reader.Trigger(t).State.Record; missed != nil && missed.Reason == model.MissedLate {
				o.Since = missed.First.Time()
			}
		}
		err := d.LoadJobs(ctx, []string{o.Job})
		o.Why = cmp.Or(cluster.whyNotTaken(o.Kind, d.Job(o.Job)).Text, "the nodes are behind")
		return &o, err
	})
}
