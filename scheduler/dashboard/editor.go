package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

const savedTrigger = "triggers save"

// triggerForm is a trigger as text, so that what was typed comes back unchanged beside an error.
type triggerForm struct {
	Key, Job, Kind, Description, Args    string
	Schedule, Zone, Start, End, Calendar string
	Misfire, Threshold, Jitter, Priority string
	Version                              int64 // zero for a new trigger
	Save                                 bool  // rather than only preview
}

func formOf(t scheduler.Trigger) triggerForm {
	form := triggerForm{
		Key: t.Key, Job: t.Job, Description: t.Description, Args: indented(t.Args), Calendar: t.Calendar, Version: t.Version,
		Misfire: t.Misfire.String(), Threshold: unlessZero(t.MisfireThreshold, time.Duration.String), Jitter: unlessZero(t.Jitter, time.Duration.String),
		Priority: unlessZero(int(t.Priority), strconv.Itoa), Start: unlessZero(t.Start, typedTime), End: unlessZero(t.End, typedTime),
	}
	if t.Job == "" {
		form.Kind = t.Kind
	}
	if !t.Schedule.IsZero() {
		form.Zone = t.Schedule.Location().String()
		form.Schedule = strings.Replace(t.Schedule.String(), " in "+form.Zone, "", 1)
	}
	return form
}

func unlessZero[T comparable](value T, format func(T) string) string {
	var zero T
	if value == zero {
		return ""
	}
	return format(value)
}

// typedTime keeps the offset, without which a time in a repeated hour would change on saving.
func typedTime(t time.Time) string { return t.Format(time.RFC3339Nano) }

func (f triggerForm) trigger() (t scheduler.Trigger, err error) {
	t = scheduler.Trigger{
		Key: f.Key, Job: f.Job, Kind: f.Kind, Args: typedArgs(f.Args), Version: f.Version,
		Description: strings.ReplaceAll(f.Description, "\r\n", "\n"),
	}
	if f.Version == 0 {
		t.Key = strings.TrimSpace(f.Key)
	}
	if err := (timing{f.Schedule, f.Zone, f.Start, f.End, f.Calendar}).apply(&t); err != nil {
		return t, err
	}
	if t.Misfire, err = misfire.Parse(f.Misfire); err != nil {
		return t, invalid("misfire policy", "%v", err)
	}
	if t.MisfireThreshold, err = parseDuration("misfire threshold", f.Threshold); err != nil {
		return t, err
	}
	if t.Jitter, err = parseDuration("jitter", f.Jitter); err != nil {
		return t, err
	}
	if text := strings.TrimSpace(f.Priority); text != "" {
		priority, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return t, invalid("priority", "%.40q is not a whole number of 32 bits", text)
		}
		t.Priority = int32(priority)
	}
	return t, nil
}

func parseDuration(name, text string) (time.Duration, error) {
	if strings.TrimSpace(text) == "" {
		return 0, nil
	}
	d, err := trigger.ParseDuration(text)
	if err != nil {
		return 0, invalid(name, "%v", err)
	}
	return d, nil
}

type editorView struct {
	triggerForm
	Manifest, Error string
	Preview         previewView
	// These are suggestions.
	Kinds, Jobs, Calendars []string
}

// Tomorrow is the time in the example of a one-off.
func (editorView) Tomorrow() string {
	return typedTime(time.Now().UTC().Add(24 * time.Hour).Truncate(time.Hour))
}

type previewView struct {
	preview
	Error string
}

func (h *handler) previewOrError(r *http.Request, query previewQuery) previewView {
	slots, err := h.preview(r, query)
	if err != nil {
		return previewView{Error: h.problemOf(r, err).Message}
	}
	return previewView{preview: slots}
}

func (h *handler) previewPage(r *http.Request) (page, error) {
	var query previewQuery
	if err := decodeValues(pageQuery(r), &query); err != nil {
		return page{}, err
	}
	return page{template: "preview", Title: "Preview", Data: h.previewOrError(r, query)}, nil
}

func (h *handler) editorPage(r *http.Request) (page, error) {
	query := r.URL.Query()
	view := editorView{triggerForm: triggerForm{Job: query.Get("job"), Schedule: "0 9 * * MON-FRI"}}
	if query.Has("key") {
		stored, err := h.client.Triggers().Get(r.Context(), query.Get("key"))
		if err != nil {
			return page{}, err
		}
		view = editorView{triggerForm: formOf(stored), Manifest: stored.Status.Manifest}
	}
	return h.editor(r, view)
}

func (h *handler) editor(r *http.Request, view editorView) (page, error) {
	p := page{template: "editor", Title: "New trigger", Section: "Triggers"}
	query := previewQuery{Schedule: view.Schedule, Zone: view.Zone, Start: view.Start, End: view.End, Calendar: view.Calendar}
	if view.Version != 0 {
		p.Title, query.Trigger = "Edit "+view.Key, view.Key
	}
	view.Preview = h.previewOrError(r, query)
	nodes, nodesErr := h.client.Nodes().List(r.Context())
	for _, node := range nodes {
		view.Kinds = append(view.Kinds, node.Kinds...)
	}
	slices.Sort(view.Kinds)
	view.Kinds = slices.Compact(view.Kinds)
	jobs, jobsErr := h.listJobs(r, scheduler.JobFilter{Limit: pageRows})
	for _, job := range jobs.Items {
		view.Jobs = append(view.Jobs, job.Key)
	}
	calendars, calendarsErr := h.listCalendars(r, byName{Limit: pageRows})
	for _, calendar := range calendars.Items {
		view.Calendars = append(view.Calendars, calendar.Name)
	}
	p.Data = view
	return p, errors.Join(nodesErr, jobsErr, calendarsErr)
}

func (h *handler) submitEditor(w http.ResponseWriter, r *http.Request) {
	var view editorView
	if err := decodeForm(r, &view.triggerForm); err != nil {
		h.fail(w, r, err)
		return
	}
	status := http.StatusOK
	if view.Save {
		key, err := h.save(r, view.triggerForm)
		if err == nil {
			h.logChange(r, savedTrigger, key)
			redirect(w, withQuery("trigger", url.Values{"key": {key}, "done": {savedTrigger}}))
			return
		}
		problem := h.problemOf(r, err)
		status, view.Error = problem.Status, problem.Message
	}
	// Even if the suggestions cannot be read, what was typed must come back.
	p, _ := h.editor(r, view)
	h.render(w, r, status, p)
}

func (h *handler) save(r *http.Request, form triggerForm) (key string, err error) {
	t, err := form.trigger()
	switch {
	case err != nil:
	case t.Version == 0:
		err = h.client.Triggers().Create(r.Context(), t)
	default:
		if err = h.client.Triggers().Update(r.Context(), t); errors.Is(err, scheduler.ErrConflict) {
			err = fmt.Errorf("%w; open the editor again to see the trigger as it is now", err)
		}
	}
	return t.Key, err
}
