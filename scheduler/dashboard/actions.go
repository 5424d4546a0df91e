package dashboard

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// action is something that a button does.
type action struct {
	Label string
	// Ask is shown in a dialog first, along with Field, which is "reason", "skip", "args" or "range".
	Ask, Field string
	Danger     bool
	done       string
	// run may return the page to go to, in place of the one that the button was on.
	run func(ctx context.Context, c *scheduler.Client, f actionForm) (next string, err error)
}

type actionForm struct {
	Action, Key, Back string
	Reason, Args      string
	Skip              bool
	From, To          string
}

func (f actionForm) resumeOptions() scheduler.ResumeOptions {
	return scheduler.ResumeOptions{SkipMissed: f.Skip}
}

func (f actionForm) fireOptions() scheduler.FireOptions {
	return scheduler.FireOptions{Args: typedArgs(f.Args)}
}

// typedArgs drops the layout that a form added. It leaves what is not JSON for the client to refuse.
func typedArgs(text string) json.RawMessage {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil {
		return json.RawMessage(text)
	}
	return compact.Bytes()
}

const (
	askPause  = "Nothing new fires until it is resumed. Runs that are already open go on."
	askResume = "The misfire policy decides what becomes of the slots inside the pause."
	askFire   = "It runs now, even if it is paused. The schedule stays as it is."
)

// actions are named by the words of the matching quartzctl command, as Explanation.Fix has them.
var actions = map[string]action{
	"triggers pause": {Label: "Pause", Ask: askPause, Field: "reason", done: "The trigger is paused.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			return stay(c.Triggers().Pause(ctx, f.Key, f.Reason))
		}},
	"triggers resume": {Label: "Resume", Ask: askResume, Field: "skip", done: "The trigger is resumed.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			return "", c.Triggers().Resume(ctx, f.Key, f.resumeOptions())
		}},
	"triggers fire": {Label: "Fire now", Ask: askFire, Field: "args", done: "The trigger is fired.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			return showRun(c.Triggers().Fire(ctx, f.Key, f.fireOptions()))
		}},
	"triggers backfill": {Label: "Backfill", Field: "range", done: "The slots are queued, and run oldest first.",
		Ask: "Every slot from one time to the other runs, whether or not it has before.", run: backfillSlots},
	"triggers delete": {Label: "Delete", Danger: true, done: "The trigger is deleted.",
		Ask: "This cannot be undone. Its history stays, and runs that are already open go on.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			_, err := c.Triggers().Delete(ctx, f.Key)
			return "triggers", err
		}},

	"jobs pause": {Label: "Pause job", Ask: askPause, Field: "reason", done: "The job is paused.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			return stay(c.Jobs().Pause(ctx, f.Key, f.Reason))
		}},
	"jobs resume": {Label: "Resume job", Ask: askResume, Field: "skip", done: "The job is resumed.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			return "", c.Jobs().Resume(ctx, f.Key, f.resumeOptions())
		}},
	"jobs fire": {Label: "Fire now", Ask: askFire, Field: "args", done: "The job is fired.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			return showRun(c.Jobs().Fire(ctx, f.Key, f.fireOptions()))
		}},
	"jobs delete": {Label: "Delete", Danger: true, done: "The job is deleted.",
		Ask: "Its triggers and its state go with it. This cannot be undone.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			_, err := c.Jobs().Delete(ctx, f.Key)
			return "jobs", err
		}},

	"groups pause": {Label: "Pause group", Field: "reason", done: "The group is paused.",
		Ask: "No job or trigger whose key starts like this fires, even one added later, until the group is resumed.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			if f.Key == "" {
				return "", invalid("prefix", "it is empty")
			}
			return stay(c.Groups().Pause(ctx, f.Key, f.Reason))
		}},
	"groups resume": {Label: "Resume group", Ask: askResume, Field: "skip", done: "The group is resumed.",
		run: func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
			return "", c.Groups().Resume(ctx, f.Key, f.resumeOptions())
		}},

	"runs retry": {Label: "Retry", done: "The firing will run again.", run: byKey((*scheduler.Client).Runs, scheduler.Runs.Retry)},
	"runs cancel": {Label: "Cancel run", Danger: true, done: "The run is told to stop.", run: byKey((*scheduler.Client).Runs, scheduler.Runs.Cancel),
		Ask: "A waiting run ends at once. A running handler has its context ended."},
	"runs abandon": {Label: "Abandon", Danger: true, done: "The run is abandoned.", run: byKey((*scheduler.Client).Runs, scheduler.Runs.Abandon),
		Ask: "The firing ends without waiting for its handler, which may go on working beside the next one."},

	"nodes standby": {Label: "Standby", done: "The node goes on standby at its next check-in.", run: byKey((*scheduler.Client).Nodes, scheduler.Nodes.Standby),
		Ask: "The node finishes its runs and takes no new ones."},
	"nodes resume": {Label: "Resume node", done: "The node resumes at its next check-in.", run: byKey((*scheduler.Client).Nodes, scheduler.Nodes.Resume)},
	"locks release": {Label: "Release", Danger: true, done: "The lock's holder is told to let go.", run: byKey((*scheduler.Client).Locks, scheduler.Locks.Release),
		Ask: "Its holder's context ends, and the lock passes on."},
}

func byKey[V any](view func(*scheduler.Client) V, call func(V, context.Context, string) error) func(context.Context, *scheduler.Client, actionForm) (string, error) {
	return func(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
		return "", call(view(c), ctx, f.Key)
	}
}

func stay(_ []scheduler.RunRecord, err error) (string, error) { return "", err }

func showRun(fireID string, err error) (string, error) {
	return withQuery("run", url.Values{"id": {fireID}}), err
}

func backfillSlots(ctx context.Context, c *scheduler.Client, f actionForm) (string, error) {
	t, err := c.Triggers().Get(ctx, f.Key)
	if err != nil {
		return "", err
	}
	var from, to time.Time
	if from, err = parseTime(trigger.ParseTime, "start", f.From, t.Schedule.Location()); err != nil {
		return "", err
	}
	if to, err = parseTime(trigger.ParseEnd, "end", f.To, t.Schedule.Location()); err != nil {
		return "", err
	}
	ids, err := c.Triggers().Backfill(ctx, f.Key, from, to, scheduler.FireOptions{})
	if err == nil && len(ids) == 0 {
		err = invalid("range", "the trigger has no past slot in it")
	}
	return "", err
}

func (h *handler) act(w http.ResponseWriter, r *http.Request) {
	var form actionForm
	if err := decodeForm(r, &form); err != nil {
		h.fail(w, r, err)
		return
	}
	action, known := actions[form.Action]
	if !known {
		h.fail(w, r, invalid("action", "%.80q is not known", form.Action))
		return
	}
	next, err := action.run(r.Context(), h.client, form)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	h.logChange(r, form.Action, form.Key)
	if next == "" {
		next = form.Back
	}
	redirect(w, returnTo(next, form.Action))
}

// notice is what a page says after an action. Only its name travels in the address, so a link cannot put words on a page.
func notice(done string) string {
	if done == savedTrigger {
		return "The trigger is saved."
	}
	return actions[done].done
}
