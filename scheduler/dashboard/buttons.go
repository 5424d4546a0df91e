package dashboard

import (
	"net/url"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/scheduler"
)

// button is an action on one thing, as a page offers it.
type button struct {
	action
	Name, Key, Back string
	From, To        string
}

// Buttons returns the named actions on a key, or none for a viewer.
func (p page) Buttons(key string, names ...string) (buttons []button) {
	if !p.Operator {
		return nil
	}
	for _, name := range names {
		buttons = append(buttons, button{action: actions[name], Name: name, Key: key, Back: p.Here})
	}
	return buttons
}

// ResumeButtons ends a pause where it was made, which may be on a job or a group.
func (p page) ResumeButtons(pause scheduler.Pause) []button {
	return p.Buttons(pause.Key, string(pause.Subject)+"s resume")
}

func (p page) TriggerButtons(t scheduler.Trigger) []button {
	if t.Status.Pause != nil {
		return append(p.ResumeButtons(*t.Status.Pause), p.Buttons(t.Key, "triggers fire")...)
	}
	return p.Buttons(t.Key, "triggers pause", "triggers fire")
}

func (p page) JobButtons(j scheduler.Job) []button {
	if j.Status.Pause != nil {
		return append(p.ResumeButtons(*j.Status.Pause), p.Buttons(j.Key, "jobs fire")...)
	}
	return p.Buttons(j.Key, "jobs pause", "jobs fire")
}

func (p page) RunButtons(run scheduler.RunRecord) []button {
	switch {
	case run.State == scheduler.RunWaiting:
		return p.Buttons(run.FireID, "runs cancel")
	case run.State.IsOpen():
		return p.Buttons(run.FireID, "runs cancel", "runs abandon")
	case !run.State.IsFinal() || run.State == scheduler.RunSucceeded:
		return nil
	case run.Shards > 0 && run.Parent != "":
		return p.Buttons(run.Parent, "runs retry") // a shard is retried through its firing
	}
	return p.Buttons(run.FireID, "runs retry")
}

func (p page) NodeButtons(n scheduler.NodeInfo) []button {
	switch n.State {
	case scheduler.NodeRunning:
		return p.Buttons(n.ID, "nodes standby")
	case scheduler.NodeStandby:
		return p.Buttons(n.ID, "nodes resume")
	}
	return nil
}

// FixButtons does what an explanation's command does, if a button can.
func (p page) FixButtons(fix []string) []button {
	if len(fix) < 3 {
		return nil
	}
	name, key := fix[0]+" "+fix[1], fix[2]
	switch _, known := actions[name]; {
	case !known:
		return nil
	case name == "triggers resume" && key == "--all":
		name, key = "groups resume", ""
	case name == "triggers resume" && key == "--group":
		name, key = "groups resume", fix[len(fix)-1]
	case strings.HasPrefix(key, "-"): // the key looks like a flag, and so comes last
		key = fix[len(fix)-1]
	}
	buttons := p.Buttons(key, name)
	for i := range buttons {
		buttons[i].From, buttons[i].To = flagValue(fix, "--from"), flagValue(fix, "--to")
	}
	return buttons
}

func flagValue(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// FixLink is the page that shows what an explanation's command would print, if there is one.
func (page) FixLink(fix []string) string {
	if len(fix) < 2 {
		return ""
	}
	last := fix[len(fix)-1]
	return map[string]string{
		"nodes list":     "nodes",
		"runs list":      withQuery("runs", url.Values{"state": {flagValue(fix, "--state")}}),
		"runs show":      withQuery("run", url.Values{"id": {last}}),
		"calendars show": withQuery("calendars", url.Values{"prefix": {last}}),
	}[fix[0]+" "+fix[1]]
}
