package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quartzite/quartzite/scheduler"
)

const (
	mostLanes = 20
	mostMarks = 100 // of each sort in one lane
)

type timelineView struct {
	Span  span
	Ticks []string
	Lanes []lane
	Next  string
	now   time.Time
}

// subject is a trigger or, for firings that have none, a job.
type subject struct{ Trigger, Job string }

func subjectOf(trigger, job string) subject {
	if trigger != "" {
		job = ""
	}
	return subject{trigger, job}
}

func (s subject) Key() string { return cmp.Or(s.Trigger, s.Job) }

type lane struct {
	subject
	Marks []mark
}

// mark is a stretch of a lane, in percent of its width.
type mark struct {
	X, Width     float64
	Class, Title string
	FireID       string
}

func (h *handler) timelinePage(r *http.Request) (p page, err error) {
	view := timelineView{now: time.Now()}
	if view.Span, err = spanOf(r, "15m"); err != nil {
		return p, err
	}
	view.Ticks = clockTicks(view.start(), 2*view.Span.length, 4)
	subjects, err := h.timelineSubjects(r, &view)
	if err != nil {
		return p, err
	}
	view.Lanes = make([]lane, len(subjects))
	group, ctx := errgroup.WithContext(r.Context())
	group.SetLimit(2)
	for i, s := range subjects {
		group.Go(func() (err error) {
			view.Lanes[i], err = h.lane(ctx, &view, s)
			return err
		})
	}
	err = group.Wait()
	return page{template: "timeline", Title: "Timeline", Section: "Timeline", Live: true, Data: view}, err
}

// timelineSubjects picks the lanes: the triggers with a prefix, or else those that are nearest to now.
func (h *handler) timelineSubjects(r *http.Request, view *timelineView) (subjects []subject, err error) {
	ctx, query := r.Context(), r.URL.Query()
	if prefix := query.Get("prefix"); prefix != "" {
		list, err := h.listTriggers(r, scheduler.TriggerFilter{Prefix: prefix, After: query.Get("after"), Limit: mostLanes})
		for _, t := range list.Items {
			subjects = append(subjects, subject{Trigger: t.Key})
		}
		view.Next = list.Next
		return subjects, err
	}
	upcoming, err := h.client.Triggers().Upcoming(ctx, view.now.Add(view.Span.length), mostMarks)
	if err != nil {
		return nil, err
	}
	runs, err := scheduler.Collect(h.client.Runs().List(ctx, scheduler.RunFilter{From: view.start(), Limit: mostMarks}))
	if err != nil {
		return nil, err
	}
	misfires, err := scheduler.Collect(h.client.Misfires().List(ctx, scheduler.MisfireFilter{From: view.start(), Limit: mostLanes}))
	return nearest(upcoming, runs, misfires), err
}

// nearest takes from the three lists in turn. A stream of one-offs would crowd out the rest, so what recurs,
// has a job or went wrong comes first.
func nearest(upcoming []scheduler.Trigger, runs []scheduler.RunRecord, misfires []scheduler.Misfire) (subjects []subject) {
	for _, firstChoice := range []bool{true, false} {
		start := len(subjects)
		add := func(s subject, notable bool) {
			if notable == firstChoice && s.Key() != "" && len(subjects) < mostLanes && !slices.Contains(subjects, s) {
				subjects = append(subjects, s)
			}
		}
		for i := range max(len(upcoming), len(runs), len(misfires)) {
			if i < len(upcoming) {
				add(subject{Trigger: upcoming[i].Key}, !upcoming[i].Schedule.IsOneOff())
			}
			if i < len(runs) {
				add(subjectOf(runs[i].Trigger, runs[i].Job), runs[i].Job != "" || runs[i].State.IsFailure())
			}
			if i < len(misfires) {
				add(subjectOf(misfires[i].Trigger, misfires[i].Job), true)
			}
		}
		slices.SortFunc(subjects[start:], func(a, b subject) int { return cmp.Compare(a.Key(), b.Key()) })
	}
	return subjects
}

func (h *handler) lane(ctx context.Context, view *timelineView, s subject) (lane, error) {
	runs, err := scheduler.Collect(h.client.Runs().List(ctx, scheduler.RunFilter{Trigger: s.Trigger, Job: s.Job, From: view.start(), Limit: mostMarks + 1}))
	if err != nil {
		return lane{}, err
	}
	misfires, err := scheduler.Collect(h.client.Misfires().List(ctx, scheduler.MisfireFilter{Trigger: s.Trigger, Job: s.Job, From: view.start(), Limit: mostMarks}))
	if err != nil {
		return lane{}, err
	}
	marks := slices.Concat(view.runMarks(runs), view.misfireMarks(misfires))
	if s.Trigger == "" {
		return lane{s, marks}, nil
	}
	stored, err := h.client.Triggers().Get(ctx, s.Trigger)
	if err == nil {
		var slots []time.Time
		slots, err = h.client.Triggers().Preview(ctx, s.Trigger, mostMarks+1)
		marks = append(marks, view.slotMarks(stored.Status.State, slots)...)
	}
	if errors.Is(err, scheduler.ErrNotFound) { // as a one-off is, once it has fired
		err = nil
	}
	return lane{s, marks}, err
}

func (v *timelineView) runMarks(runs []scheduler.RunRecord) (marks []mark) {
	if len(runs) > mostMarks {
		marks = v.mark(marks, v.start(), cmp.Or(runs[mostMarks].EndedAt, v.now), mark{Class: "more", Title: "Earlier runs are not drawn"})
	}
	// Failures go last, so that their neighbours do not cover them.
	for _, failures := range []bool{false, true} {
		for _, run := range runs {
			from := cmp.Or(run.StartedAt, run.DueAt)
			to := cmp.Or(run.EndedAt, v.now)
			if run.State.IsFailure() == failures {
				marks = v.mark(marks, from, to, mark{Class: tone(string(run.State)), Title: fmt.Sprintf("%s: %s", exact(from), run.State), FireID: run.FireID})
			}
		}
	}
	return marks
}

func (v *timelineView) misfireMarks(misfires []scheduler.Misfire) (marks []mark) {
	for _, m := range misfires {
		marks = v.mark(marks, m.First, m.Last, mark{Class: "missed", Title: fmt.Sprintf("%s: %d missed (%s)", exact(m.First), m.Count, m.Reason)})
	}
	return marks
}

func (v *timelineView) slotMarks(state scheduler.TriggerState, slots []time.Time) (marks []mark) {
	end := v.now.Add(v.Span.length)
	if state != scheduler.TriggerActive && state != scheduler.TriggerWaiting {
		return v.mark(nil, v.now, end, mark{Class: "halted", Title: "The trigger is " + string(state)})
	}
	for _, slot := range slots {
		marks = v.mark(marks, slot, slot, mark{Class: "coming", Title: exact(slot)})
	}
	if len(slots) > mostMarks {
		marks = v.mark(marks, slots[mostMarks], end, mark{Class: "more", Title: "Later slots are not drawn"})
	}
	return marks
}

func (v *timelineView) start() time.Time { return v.now.Add(-v.Span.length) }

// mark appends the part of a stretch that is in view.
func (v *timelineView) mark(marks []mark, from, to time.Time, m mark) []mark {
	const leastWidth = 0.3
	position := func(t time.Time) float64 { return 50 * float64(t.Sub(v.start())) / float64(v.Span.length) }
	left := position(from)
	right := max(left, position(to))
	if right < 0 || left > 100 {
		return marks
	}
	m.X = min(max(left, 0), 100-leastWidth)
	m.Width = max(min(right, 100)-m.X, leastWidth)
	return append(marks, m)
}
