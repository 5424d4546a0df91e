package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/internal/engine"
	"github.com/quartzite/quartzite/scheduler/internal/model"
)

// Explain says where a trigger stands and what, if anything, keeps it from firing. With a time that is not
// zero, it says what became of the trigger's last slot at or before that time. It also answers for a trigger
// that is no longer stored, as long as its records are.
func (t Triggers) Explain(ctx context.Context, key string, at time.Time) (Explanation, error) {
	if err := checkKeys("trigger key", key); err != nil {
		return Explanation{}, err
	}
	return engine.Query(ctx, t.c.engine, func(ctx context.Context, d *engine.Desk) (Explanation, error) {
		e := &explainer{Desk: d, key: key, zone: time.UTC}
		if err := e.load(ctx); err != nil {
			return Explanation{}, err
		}
		if at.IsZero() && e.stored != nil {
			return e.present(ctx)
		}
		return e.slotAt(ctx, cmp.Or(jobstore.InstantOf(at), jobstore.Never))
	})
}

type explainer struct {
	*engine.Desk
	cluster
	key    string
	stored *model.Trigger // nil if it is gone
	status TriggerStatus
	zone   *time.Location
	open   []RunRecord // its own
}

func (e *explainer) load(ctx context.Context) (err error) {
	if e.cluster, err = readCluster(ctx, e.Desk); err != nil {
		return err
	}
	triggers, err := e.GetTriggers(ctx, []string{e.key}, jobstore.NoLock)
	if err != nil {
		return err
	}
	pauses, err := e.GroupPauses(ctx)
	if err != nil {
		return err
	}
	if len(triggers) > 0 {
		e.stored = &triggers[0]
		e.status, e.zone = readTrigger(e.stored, e.Job(e.stored.Job), pauses).Status, e.stored.Timeline.Schedule.Location()
	}
	e.open, err = openRuns(ctx, e.Desk, jobstore.RunFilter{Triggers: []string{e.key}, Limit: engine.PageSize})
	return err
}

func (e *explainer) when(t time.Time) string { return t.In(e.zone).Format(time.RFC3339) }

// present explains a stored trigger as it stands now.
func (e *explainer) present(ctx context.Context) (Explanation, error) {
	t, next := e.stored, e.when(e.status.Next)
	switch e.status.State {
	case TriggerRetired:
		return explanation(CauseRetired, "It is retired: no running version of its manifest declares it or its job. Declare it again to resume it."), nil
	case TriggerBroken:
		return explanation(CauseBroken, fmt.Sprintf("It cannot be used as it is stored: %s. Store it again, or delete it.", e.status.Problem), about("triggers", "show", e.key)...), nil
	case TriggerPaused:
		return e.paused(), nil
	case TriggerWaiting:
		return e.heldUp(ctx)
	case TriggerEnded:
		return e.withLastOutcome(ctx, explanation(CauseEnded, "It has ended: its schedule has no slot left.", about("triggers", "fire", e.key)...))
	}
	obstacle, late := e.whyNotTaken(t.Kind, e.Job(t.Job)), e.now.Sub(t.StartsAt())
	switch {
	case late > time.Second:
		obstacle.Cause = cmp.Or(obstacle.Cause, CauseBehind)
		obstacle.Text = fmt.Sprintf("Its slot at %s is %s overdue: %s.", next, brief(late), cmp.Or(obstacle.Text, "the nodes are working through a backlog"))
		return obstacle, nil
	case obstacle.Cause == CauseNoNode:
		obstacle.Text = fmt.Sprintf("Its next slot is at %s, but %s.", next, obstacle.Text)
		withLast, err := e.withLastOutcome(ctx, obstacle)
		obstacle.Text = withLast.Text
		return obstacle, err
	}
	return e.withLastOutcome(ctx, explanation(CauseScheduled, fmt.Sprintf("Its next slot is at %s, in %s.", next, brief(max(0, -late)))))
}

// withLastOutcome adds what became of the last slot, which takes over if all was not well with it.
func (e *explainer) withLastOutcome(ctx context.Context, present Explanation) (Explanation, error) {
	last, err := e.pastSlot(ctx, e.now)
	if err != nil || last.Cause == "" || last.Cause == CauseNoSlot || last.Cause == CauseNoRecord {
		return present, err
	}
	if last.Text += " " + present.Text; last.Cause == Cause(RunSucceeded) {
		last.Cause, last.Fix = present.Cause, present.Fix
	}
	return last, nil
}

func (e *explainer) paused() Explanation {
	pause := e.status.Pause
	subject, fix := "It", about("triggers", "resume", pause.Key)
	switch {
	case pause.Subject == SubjectTrigger && strings.HasSuffix(pause.Reason, catalog.AwaitsCutOver):
		return explanation(CausePaused, fmt.Sprintf("It has been paused since %s: %s. Once the other scheduler has stopped, repeat the import with "+
			"--cut-over. Resuming it sooner fires its slots in both.", e.when(pause.At), pause.Reason))
	case pause.Subject == SubjectJob:
		subject, fix = fmt.Sprintf("Its job, %s,", pause.Key), about("jobs", "resume", pause.Key)
	case pause.Subject == SubjectGroup && pause.Key == "":
		subject, fix = "Everything", []string{"triggers", "resume", "--all"}
	case pause.Subject == SubjectGroup:
		subject, fix = fmt.Sprintf("Its group, %s,", pause.Key), []string{"triggers", "resume", "--group", pause.Key}
	}
	return explanation(CausePaused, fmt.Sprintf("%s has been paused since %s: %s.", subject, e.when(pause.At), cmp.Or(pause.Reason, "no reason was given")), fix...)
}

// heldUp names the run that a waiting trigger waits for.
func (e *explainer) heldUp(ctx context.Context) (Explanation, error) {
	lead, ids := "Its next slot comes a fixed delay after the end of", []int64{e.stored.State.Awaiting}
	if e.stored.Queue != model.Awaiting {
		seats, err := e.Runs().Seated(ctx, []jobstore.Queue{e.stored.Queue})
		if err != nil {
			return Explanation{}, err
		}
		lead, ids = fmt.Sprintf("Its slot at %s is held up by", e.when(e.status.Next)), engine.Map(seats, func(s *jobstore.Seat) int64 { return s.ID })
	}
	rows, err := e.Runs().Get(ctx, ids, jobstore.NoLock)
	if err != nil {
		return Explanation{}, err
	}
	if len(rows) == 0 {
		return explanation(CauseOverlap, lead+" firings of its job that came before it."), nil
	}
	oldest := slices.MinFunc(rows, func(a, b jobstore.Run) int { return cmp.Compare(a.Due, b.Due) })
	run := readOpen(&oldest, e.nodes)
	if err := e.LoadJobs(ctx, []string{run.Job}); err != nil {
		return Explanation{}, err
	}
	blocker := e.openRun(run)
	if len(blocker.Fix) == 0 {
		blocker.Fix = []string{"runs", "cancel", run.FireID}
	}
	return explanation(CauseOverlap, fmt.Sprintf("%s run %s, which %s.", lead, run.FireID, blocker.Text), blocker.Fix...), nil
}

// openRun describes an open run, in words that follow its name.
func (e *explainer) openRun(run RunRecord) Explanation {
	cause, age := Cause(run.State), brief(e.now.Time().Sub(run.DueAt))
	switch {
	case run.State == RunStuck:
		return explanation(cause, fmt.Sprintf("is stuck on node %s: its handler has been told to stop and has not", run.Node), "runs", "abandon", run.FireID)
	case run.State == RunRunning && run.Node == "":
		return explanation(cause, fmt.Sprintf("has been running for %s: %s", age, run.Note))
	case run.State == RunRunning:
		if i := slices.IndexFunc(e.nodes, func(n model.Node) bool { return n.ID == run.Node }); i < 0 || !e.nodes[i].Live(e.now) {
			return explanation(cause, fmt.Sprintf("is on node %s, which has stopped checking in; a running node will recover it", run.Node), "nodes", "list")
		}
		return explanation(cause, fmt.Sprintf("has been running on node %s for %s", run.Node, max(age, 0)))
	case age < 0:
		return explanation(cause, fmt.Sprintf("is to start attempt %d in %s (%s)", run.Attempt, -age, cmp.Or(run.Note, "it is not due yet")), "runs", "show", run.FireID)
	}
	obstacle := e.whyNotTaken(run.Kind, e.Job(run.Job))
	return explanation(cmp.Or(obstacle.Cause, cause), "is waiting: "+cmp.Or(obstacle.Text, run.Note, "a node is about to take it"), obstacle.Fix...)
}

// whyNotTaken says, as a clause, what keeps the nodes from taking a kind's work on a job. It is zero if nothing does.
func (c cluster) whyNotTaken(kind string, job *model.Job) Explanation {
	keep := func(nodes []model.Node, wanted func(*model.Node) bool) []model.Node {
		return slices.DeleteFunc(slices.Clone(nodes), func(n model.Node) bool { return !wanted(&n) })
	}
	live := keep(c.nodes, func(n *model.Node) bool { return n.Live(c.now) })
	handling := keep(live, func(n *model.Node) bool { return n.Is.Handles(kind) })
	suitable := keep(handling, func(n *model.Node) bool { return n.Is.Suits(kind, job) })
	available := keep(suitable, func(n *model.Node) bool { return n.Available(c.now) })
	switch {
	case len(live) == 0:
		return explanation(CauseNoNode, "no node is running", "serve", "FILE")
	case len(handling) == 0:
		return explanation(CauseNoNode, fmt.Sprintf("no live node handles the kind %s", kind), "nodes", "list")
	case len(suitable) == 0 && job != nil && len(job.Options.Labels) > 0:
		return explanation(CauseNoNode, fmt.Sprintf("no live node that handles it has the labels %s", strings.Join(job.Options.Labels, ", ")), "nodes", "list")
	case len(suitable) == 0:
		return explanation(CauseNoNode, "no live node has it in its manifest", "nodes", "list")
	case len(available) == 0:
		return explanation(CauseNoNode, "every node that could take it is on standby or stopping", about("nodes", "resume", suitable[0].ID)...)
	case !slices.ContainsFunc(available, func(n model.Node) bool { return n.Now.Busy < n.Is.Workers }):
		return explanation(CauseWorkersFull, "all workers are busy on every node that could take it", "runs", "list", "--state", "running")
	}
	return Explanation{}
}
