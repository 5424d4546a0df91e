package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

// The causes that only a job has.
const (
	causeNoTrigger scheduler.Cause = "no-trigger"
	causeFollows   scheduler.Cause = "follows"
)

// explainer answers for triggers and jobs, as of a time or, if that is zero, now.
type explainer struct {
	app
	client *scheduler.Client
	at     moment
	seen   map[string]bool // jobs, of which several may follow the same one
}

// answer is one part of a job's explanation: about a job, or about one of its triggers.
type answer struct {
	Job     string `json:"job,omitzero"`
	Trigger string `json:"trigger,omitzero"`
	scheduler.Explanation
}

func (a app) explainTrigger() *cobra.Command {
	return a.explainCommand(&cobra.Command{
		Short: "Say why a trigger is not firing, or what became of a slot",
		Long: "Say why a trigger is not firing, or what became of a slot, and name the command that helps.\n" +
			`A KEY that only a job has is explained as by "jobs explain".`,
		Example: examples("quartzctl triggers explain backup/nightly", "quartzctl triggers explain backup/nightly --at 02:30",
			`quartzctl triggers explain backup/nightly --at "2027-03-01 02:30"`),
		ValidArgsFunction: a.complete(triggerKeys),
	}, func(ctx context.Context, e *explainer, key string) error {
		err := e.trigger(ctx, "", key)
		if !errors.Is(err, scheduler.ErrNotFound) {
			return err
		}
		if asJob := e.job(ctx, key); !errors.Is(asJob, scheduler.ErrNotFound) {
			return asJob
		}
		return err
	})
}

func (a app) explainJob() *cobra.Command {
	return a.explainCommand(&cobra.Command{
		Short:             "Say why a job is not running",
		Long:              fmt.Sprintf("Explain a job's first %d triggers, and the jobs that it follows.", triggersShown),
		Example:           examples("quartzctl jobs explain reports/build"),
		ValidArgsFunction: a.complete(jobKeys),
	}, func(ctx context.Context, e *explainer, key string) error { return e.job(ctx, key) })
}

func (a app) explainCommand(cmd *cobra.Command, explain func(context.Context, *explainer, string) error) *cobra.Command {
	e := &explainer{app: a, seen: map[string]bool{}}
	cmd.Use, cmd.Args = "explain KEY", one
	cmd.Long += "\n\n" + pastTimeHelp
	cmd.RunE = a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
		e.client = client
		return explain(ctx, e, args[0])
	})
	timeFlag(cmd, &e.at, back, "at", "explain the last slot at or before `TIME`")
	return cmd
}

// trigger explains one, and names it if that is part of the answer for a job.
func (e *explainer) trigger(ctx context.Context, job, key string) error {
	zone, err := zoneOf(ctx, e.client, key)
	if err != nil {
		return err
	}
	at, err := e.at.in(zone)
	if err != nil {
		return err
	}
	explanation, err := e.client.Triggers().Explain(ctx, key, at)
	switch {
	case err != nil:
		return err
	case job == "":
		return e.print(answer{Explanation: explanation})
	}
	return e.print(answer{job, key, explanation})
}

func (e *explainer) job(ctx context.Context, key string) error {
	e.seen[key] = true
	job, err := e.client.Jobs().Get(ctx, key)
	if err != nil {
		return err
	}
	triggers, err := scheduler.Collect(e.client.Triggers().List(ctx, scheduler.TriggerFilter{Job: key, Limit: triggersShown + 1}))
	if err != nil {
		return err
	}
	for _, t := range triggers[:min(triggersShown, len(triggers))] {
		if err := e.trigger(ctx, key, t.Key); err != nil {
			return err
		}
	}
	if len(triggers) > triggersShown {
		e.Notef("It has more triggers: %s", e.Command("triggers", "list", "--job", key))
	}
	if len(triggers) > 0 && len(job.Options.After) == 0 {
		return nil
	}
	last, err := scheduler.Collect(e.client.Runs().List(ctx, scheduler.RunFilter{Job: key, Limit: 1}))
	if err != nil {
		return err
	}
	if err := e.print(answer{Job: key, Explanation: untriggered(job, last)}); err != nil {
		return err
	}
	return e.followed(ctx, job.Options.After)
}

// untriggered says what starts a job other than a trigger, and how its last run, if any, stands.
func untriggered(job scheduler.Job, last []scheduler.RunRecord) scheduler.Explanation {
	x := scheduler.Explanation{Cause: causeNoTrigger, Text: "It has no trigger and follows no job, so it runs only when fired."}
	if o := job.Options; len(o.After) > 0 {
		x.Cause, x.Text = causeFollows, fmt.Sprintf("It follows the %s of %s.", cmp.Or(o.On, scheduler.OnSuccess), strings.Join(o.After, ", "))
	}
	for _, run := range last {
		x.Text += fmt.Sprintf(" Its last run, for %s: %s.", run.ScheduledAt.Format(time.RFC3339), run.State)
		x.Fix = []string{"runs", "show", run.FireID}
	}
	if state := jobState(job); state != "active" {
		x.Cause, x.Text, x.Fix = scheduler.Cause(state), x.Text+" It is "+state+".", []string{"jobs", "show", "--", job.Key}
	}
	return x
}

func (e *explainer) followed(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if e.seen[key] {
			continue
		}
		err := e.job(ctx, key)
		if errors.Is(err, scheduler.ErrNotFound) {
			err = e.print(answer{Job: key, Explanation: scheduler.Explanation{Cause: scheduler.CauseNoRecord, Text: "No such job is stored."}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *explainer) print(a answer) error {
	lines := cli.Line(a.Text)
	switch {
	case a.Trigger != "":
		lines = "Trigger " + cli.Line(a.Trigger) + ": " + lines
	case a.Job != "":
		lines = "Job " + cli.Line(a.Job) + ": " + lines
	}
	if len(a.Fix) > 0 {
		lines += "\nTry: " + e.Command(a.Fix...)
	}
	return e.Report(a, "%s", lines)
}
