package dashboard

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

const (
	pageRows  = 50
	panelRows = 10
)

// search lists what a page's query selects. The filter holds the defaults.
func search[F, T any](r *http.Request, filter F, list func(*http.Request, F) (listing[T], error)) (listing[T], error) {
	if err := decodeValues(pageQuery(r), &filter); err != nil {
		return listing[T]{}, err
	}
	return list(r, filter)
}

func isFirstPage(r *http.Request) bool { return r.URL.Query().Get("after") == "" }

type triggersView struct {
	listing[scheduler.Trigger]
	States []scheduler.TriggerState
}

func (h *handler) triggersPage(r *http.Request) (page, error) {
	list, err := search(r, scheduler.TriggerFilter{Limit: pageRows}, h.listTriggers)
	return page{template: "triggers", Title: "Triggers", Section: "Triggers", Live: true, Data: triggersView{list, []scheduler.TriggerState{
		scheduler.TriggerActive, scheduler.TriggerWaiting, scheduler.TriggerPaused, scheduler.TriggerBroken, scheduler.TriggerEnded, scheduler.TriggerRetired,
	}}}, err
}

// history is the latest records of one trigger or job.
type history struct {
	Runs     listing[scheduler.RunRecord]
	Misfires listing[scheduler.Misfire]
}

func (h *handler) historyOf(r *http.Request, job, trigger string) (out history, err error) {
	if out.Runs, err = h.listRuns(r, runFilter{Job: job, Trigger: trigger, Limit: panelRows}); err != nil {
		return out, err
	}
	out.Misfires, err = h.listMisfires(r, scheduler.MisfireFilter{Job: job, Trigger: trigger, Limit: panelRows})
	return out, err
}

type triggerView struct {
	Key         string
	Trigger     *scheduler.Trigger // nil if only its records are left
	Explanation scheduler.Explanation
	Slots       []time.Time
	history
}

func (h *handler) triggerPage(r *http.Request) (page, error) {
	ctx, triggers, zone := r.Context(), h.client.Triggers(), time.UTC
	view := triggerView{Key: r.URL.Query().Get("key")}
	stored, err := triggers.Get(ctx, view.Key)
	if err == nil {
		view.Trigger, zone = &stored, stored.Schedule.Location()
		view.Slots, err = triggers.Preview(ctx, view.Key, defaultSlots)
	}
	if err != nil && !errors.Is(err, scheduler.ErrNotFound) {
		return page{}, err
	}
	at, err := parseTime(trigger.ParseTime, "time", r.URL.Query().Get("at"), zone)
	if err != nil {
		return page{}, err
	}
	if view.Explanation, err = triggers.Explain(ctx, view.Key, at); err != nil {
		return page{}, err
	}
	view.history, err = h.historyOf(r, "", view.Key)
	return page{template: "trigger", Title: view.Key, Section: "Triggers", Live: true, Data: view}, err
}

func (h *handler) jobsPage(r *http.Request) (page, error) {
	list, err := search(r, scheduler.JobFilter{Limit: pageRows}, h.listJobs)
	return page{template: "jobs", Title: "Jobs", Section: "Jobs", Data: list}, err
}

type jobView struct {
	scheduler.Job
	Triggers listing[scheduler.Trigger]
	history
}

func (h *handler) jobPage(r *http.Request) (p page, err error) {
	var view jobView
	if view.Job, err = h.client.Jobs().Get(r.Context(), r.URL.Query().Get("key")); err != nil {
		return p, err
	}
	if view.Triggers, err = h.listTriggers(r, scheduler.TriggerFilter{Job: view.Key, Limit: panelRows}); err != nil {
		return p, err
	}
	view.history, err = h.historyOf(r, view.Key, "")
	return page{template: "job", Title: view.Key, Section: "Jobs", Live: true, Data: view}, err
}

type runsView struct {
	listing[scheduler.RunRecord]
	States []scheduler.RunState
}

func (h *handler) runsPage(r *http.Request) (page, error) {
	list, err := search(r, runFilter{Limit: pageRows}, func(r *http.Request, filter runFilter) (listing[scheduler.RunRecord], error) {
		if slices.Equal(filter.States, []scheduler.RunState{"failures"}) {
			filter.States = slices.DeleteFunc(scheduler.RunStates(), func(s scheduler.RunState) bool { return !s.IsFailure() })
		}
		return h.listRuns(r, filter)
	})
	return page{template: "runs", Title: "Runs", Section: "Runs", Live: isFirstPage(r), Data: runsView{list, scheduler.RunStates()}}, err
}

type runView struct {
	scheduler.RunRecord // the last attempt
	Attempts            []scheduler.RunRecord
	Earlier             int // how many attempts are not shown
}

func (h *handler) runPage(r *http.Request) (page, error) {
	attempts, err := h.client.Runs().Attempts(r.Context(), r.URL.Query().Get("id"))
	if err != nil {
		return page{}, err
	}
	slices.Reverse(attempts)
	view := runView{attempts[0], attempts[:min(len(attempts), pageRows)], max(0, len(attempts)-pageRows)}
	return page{template: "run", Title: "Run of " + cmp.Or(view.Trigger, view.Job), Section: "Runs", Live: !view.State.IsFinal(), Data: view}, nil
}

type misfiresView struct {
	listing[scheduler.Misfire]
	Reasons []scheduler.MisfireReason
}

func (h *handler) misfiresPage(r *http.Request) (page, error) {
	list, err := search(r, scheduler.MisfireFilter{Limit: pageRows}, h.listMisfires)
	return page{template: "misfires", Title: "Misfires", Section: "Misfires", Live: isFirstPage(r), Data: misfiresView{list, []scheduler.MisfireReason{
		scheduler.MisfireLate, scheduler.MisfireOverlap, scheduler.MisfirePaused, scheduler.MisfireChanged, scheduler.MisfireDeleted, scheduler.MisfireJoin,
	}}}, err
}

func (h *handler) calendarsPage(r *http.Request) (page, error) {
	list, err := search(r, byName{Limit: pageRows}, h.listCalendars)
	return page{template: "calendars", Title: "Calendars", Section: "Calendars", Data: list}, err
}

type nodesView struct {
	Nodes []scheduler.NodeInfo
	Locks listing[scheduler.LockInfo]
}

func (h *handler) nodesPage(r *http.Request) (p page, err error) {
	var view nodesView
	if view.Nodes, err = h.client.Nodes().List(r.Context()); err != nil {
		return p, err
	}
	view.Locks, err = h.listLocks(r, byName{After: r.URL.Query().Get("after"), Limit: pageRows})
	return page{template: "nodes", Title: "Nodes", Section: "Nodes", Live: true, Data: view}, err
}
