package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

const (
	keyPrefix   = "digest/"
	shortestGap = 15 * time.Minute
	pageSize    = 100
)

// schedule is a tenant's schedule as the API shows it. A PUT reads only Schedule and Version.
type schedule struct {
	Tenant      string      `json:"tenant,omitzero"`
	Schedule    string      `json:"schedule"`
	Version     int64       `json:"version,omitzero"`
	Description string      `json:"description"`
	Next        []time.Time `json:"next"`
}

type api struct{ triggers scheduler.Triggers }

func (a api) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /preview", endpoint(preview))
	mux.Handle("GET /tenants", endpoint(a.list))
	mux.Handle("GET /tenants/{tenant}", endpoint(a.get))
	mux.Handle("PUT /tenants/{tenant}", endpoint(a.put))
	mux.Handle("DELETE /tenants/{tenant}", endpoint(a.delete))
	return http.MaxBytesHandler(mux, 4<<10)
}

// parse reads what a tenant has typed, and refuses a schedule that fires too often.
func parse(text string) (trigger.Schedule, error) {
	s, err := trigger.Parse(text)
	if err != nil {
		return s, fmt.Errorf("%w schedule: %w", scheduler.ErrInvalid, err)
	}
	if gap, repeats := s.ShortestGap(time.Now()); repeats && gap < shortestGap {
		return s, fmt.Errorf("%w schedule: two digests would be %s apart, and the least is %s", scheduler.ErrInvalid, gap, shortestGap)
	}
	return s, nil
}

func preview(r *http.Request) (schedule, error) {
	s, err := parse(r.FormValue("schedule"))
	if err != nil {
		return schedule{}, err
	}
	return schedule{Schedule: s.String(), Description: s.Describe(), Next: s.Preview(time.Now(), 5)}, nil
}

func show(t scheduler.Trigger) schedule {
	return schedule{
		Tenant: strings.TrimPrefix(t.Key, keyPrefix), Version: t.Version,
		Schedule: t.Schedule.String(), Description: t.Schedule.Describe(), Next: []time.Time{t.Status.Next},
	}
}

func keyOf(r *http.Request) string { return keyPrefix + r.PathValue("tenant") }

func (a api) list(r *http.Request) ([]schedule, error) {
	page := []schedule{}
	filter := scheduler.TriggerFilter{Prefix: keyPrefix, After: keyPrefix + r.FormValue("after"), Limit: pageSize}
	for t, err := range a.triggers.List(r.Context(), filter) {
		if err != nil {
			return nil, err
		}
		page = append(page, show(t))
	}
	return page, nil
}

func (a api) get(r *http.Request) (schedule, error) {
	t, err := a.triggers.Get(r.Context(), keyOf(r))
	return show(t), err
}

// put creates a schedule or, given the version that was read, changes it. So of two people who edit it
// at once, the second is told.
func (a api) put(r *http.Request) (schedule, error) {
	var edit schedule
	if err := json.NewDecoder(r.Body).Decode(&edit); err != nil {
		return schedule{}, fmt.Errorf("%w body: %w", scheduler.ErrInvalid, err)
	}
	s, err := parse(edit.Schedule)
	if err != nil {
		return schedule{}, err
	}
	t := sendDigest.Trigger(keyOf(r), digest{Tenant: r.PathValue("tenant")}, s)
	store := a.triggers.Create
	if t.Version = edit.Version; t.Version != 0 {
		store = a.triggers.Update
	}
	if err := store(r.Context(), t); err != nil {
		return schedule{}, err
	}
	stored, err := a.get(r)
	if errors.Is(err, scheduler.ErrNotFound) { // its only slot has fired already
		return schedule{Tenant: r.PathValue("tenant"), Schedule: s.String(), Description: s.Describe()}, nil
	}
	return stored, err
}

func (a api) delete(r *http.Request) (struct{}, error) {
	_, err := a.triggers.Delete(r.Context(), keyOf(r))
	return struct{}{}, err
}

// endpoint sends a function's result as JSON, or its error with the status that it stands for.
func endpoint[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		switch {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // it fails only if the caller has gone
		case errors.Is(err, scheduler.ErrNotFound):
			http.Error(w, err.Error(), http.StatusNotFound)
		case errors.Is(err, scheduler.ErrExists), errors.Is(err, scheduler.ErrConflict):
			http.Error(w, err.Error(), http.StatusConflict)
		case errors.Is(err, scheduler.ErrInvalid), errors.Is(err, scheduler.ErrTooLarge), errors.Is(err, trigger.ErrNeverFires):
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			slog.Error("a request failed", "error", err)
			http.Error(w, "something went wrong", http.StatusInternalServerError)
		}
	}
}
