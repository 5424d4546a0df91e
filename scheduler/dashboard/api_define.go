package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// stillOpen holds the runs that go on after a pause or a delete.
type stillOpen struct {
	Open []scheduler.RunRecord `json:"open,omitempty"`
}

func create[T any](store func(context.Context, ...T) error) endpoint {
	return fromBody(func(r *http.Request, items oneOrMany[T]) (nothing, error) {
		if len(items) == 0 {
			return nothing{}, invalid("request", "it holds nothing to create")
		}
		return nothing{}, store(r.Context(), items...)
	})
}

func (h *handler) putTrigger(r *http.Request, t scheduler.Trigger) (nothing, error) {
	return put(r, &t, &t.Key, t.Version, h.client.Triggers())
}

func (h *handler) putJob(r *http.Request, j scheduler.Job) (nothing, error) {
	return put(r, &j, &j.Key, j.Version, h.client.Jobs())
}

type writer[T any] interface {
	Put(context.Context, ...T) error
	Update(context.Context, ...T) error
}

// put stores an item under the path's key, and only over the version that it names, if it names one.
func put[T any](r *http.Request, item *T, key *string, version int64, store writer[T]) (nothing, error) {
	if *key = cmp.Or(*key, keyOf(r)); *key != keyOf(r) {
		return nothing{}, invalid("key", "the body has %.200q and the path %.200q", *key, keyOf(r))
	}
	if version != 0 {
		return nothing{}, store.Update(r.Context(), *item)
	}
	return nothing{}, store.Put(r.Context(), *item)
}

func (h *handler) putCalendar(r *http.Request, c scheduler.StoredCalendar) (nothing, error) {
	if c.Calendar.IsZero() {
		return nothing{}, invalid("calendar", "it is missing")
	}
	return nothing{}, h.client.Calendars().Put(r.Context(), keyOf(r), c.Calendar)
}

func deleteKey(call func(context.Context, ...string) ([]scheduler.RunRecord, error)) endpoint {
	return get(func(ctx context.Context, key string) (stillOpen, error) {
		open, err := call(ctx, key)
		return stillOpen{open}, err
	})
}

func deletePrefix(call func(context.Context, string) (int, []scheduler.RunRecord, error)) endpoint {
	type deleted struct {
		Deleted int `json:"deleted"`
		stillOpen
	}
	return fromQuery(func(r *http.Request, in struct{ Prefix string }) (out deleted, err error) {
		out.Deleted, out.Open, err = call(r.Context(), in.Prefix)
		return out, err
	})
}

type pauseOptions struct {
	Reason string `json:"reason"`
}

type resumeOptions struct {
	SkipMissed bool `json:"skip_missed"`
}

type fireOptions struct {
	Args json.RawMessage `json:"args"`
}

func pause(call func(ctx context.Context, key, reason string) ([]scheduler.RunRecord, error)) endpoint {
	return fromBody(func(r *http.Request, in pauseOptions) (stillOpen, error) {
		open, err := call(r.Context(), keyOf(r), in.Reason)
		return stillOpen{open}, err
	})
}

func resume(call func(context.Context, string, scheduler.ResumeOptions) error) endpoint {
	return fromBody(func(r *http.Request, in resumeOptions) (nothing, error) {
		return nothing{}, call(r.Context(), keyOf(r), scheduler.ResumeOptions(in))
	})
}

func fire(call func(context.Context, string, scheduler.FireOptions) (string, error)) endpoint {
	type fired struct {
		FireID string `json:"fire_id"`
	}
	return fromBody(func(r *http.Request, in fireOptions) (fired, error) {
		id, err := call(r.Context(), keyOf(r), scheduler.FireOptions(in))
		return fired{id}, err
	})
}

// group is a prefix. Everything must be asked for by name, so that a script's empty variable does not select it.
type group struct {
	Prefix string `json:"prefix"`
	All    bool   `json:"all"`
}

func (g group) check() error {
	if g.All == (g.Prefix != "") {
		return invalid("group", "give either a prefix or all")
	}
	return nil
}

type groupPause struct {
	group
	pauseOptions
}

func (h *handler) pauseGroup(r *http.Request, in groupPause) (out stillOpen, err error) {
	if err = in.check(); err == nil {
		out.Open, err = h.client.Groups().Pause(r.Context(), in.Prefix, in.Reason)
	}
	return out, err
}

type groupResume struct {
	group
	resumeOptions
}

func (h *handler) resumeGroup(r *http.Request, in groupResume) (nothing, error) {
	if err := in.check(); err != nil {
		return nothing{}, err
	}
	return nothing{}, h.client.Groups().Resume(r.Context(), in.Prefix, scheduler.ResumeOptions(in.resumeOptions))
}

type backfillOptions struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	fireOptions
}

func (h *handler) backfill(r *http.Request, in backfillOptions) (listing[string], error) {
	return whole(h.client.Triggers().Backfill(r.Context(), keyOf(r), in.From, in.To, scheduler.FireOptions(in.fireOptions)))
}

type manifest struct {
	Name      string                       `json:"name"`
	Jobs      []scheduler.Job              `json:"jobs"`
	Calendars map[string]calendar.Calendar `json:"calendars"`
}

func (h *handler) diff(r *http.Request, m manifest) (listing[scheduler.Change], error) {
	return whole(h.client.Diff(r.Context(), scheduler.Manifest{Name: m.Name, Jobs: m.Jobs, Calendars: m.Calendars}))
}
