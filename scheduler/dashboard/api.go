package dashboard

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/quartzite/quartzite/scheduler"
)

const apiRoot = "/api/v1"

//go:embed openapi.yaml
var openAPI []byte

// route is one operation of the API. openapi.yaml describes each, and a test holds the two together.
type route struct {
	method, path string
	serve        endpoint
}

type endpoint func(h *handler, w http.ResponseWriter, r *http.Request) error

// nothing stands for no input, or no reply.
type nothing struct{}

func (h *handler) apiRoutes() []route {
	triggers, jobs, calendars := h.client.Triggers(), h.client.Jobs(), h.client.Calendars()
	runs, nodes, locks := h.client.Runs(), h.client.Nodes(), h.client.Locks()
	return []route{
		{"GET", "/openapi.yaml", serveOpenAPI},
		{"GET", "/status", withoutInput(h.status)},
		{"GET", "/activity", fromQuery(h.activity)},
		{"GET", "/upcoming", fromQuery(h.upcoming)},
		{"GET", "/preview", fromQuery(h.preview)},
		{"POST", "/diff", fromBody(h.diff)},

		{"GET", "/triggers", fromQuery(h.listTriggers)},
		{"POST", "/triggers", create(triggers.Create)},
		{"DELETE", "/triggers", deletePrefix(triggers.DeletePrefix)},
		{"GET", "/triggers/{key}", get(triggers.Get)},
		{"PUT", "/triggers/{key}", fromBody(h.putTrigger)},
		{"DELETE", "/triggers/{key}", deleteKey(triggers.Delete)},
		{"GET", "/triggers/{key}/explain", fromQuery(h.explain)},
		{"GET", "/triggers/{key}/preview", fromQuery(h.previewStored)},
		{"POST", "/triggers/{key}/pause", pause(triggers.Pause)},
		{"POST", "/triggers/{key}/resume", resume(triggers.Resume)},
		{"POST", "/triggers/{key}/fire", fire(triggers.Fire)},
		{"POST", "/triggers/{key}/backfill", fromBody(h.backfill)},

		{"GET", "/jobs", fromQuery(h.listJobs)},
		{"POST", "/jobs", create(jobs.Create)},
		{"DELETE", "/jobs", deletePrefix(jobs.DeletePrefix)},
		{"GET", "/jobs/{key}", get(jobs.Get)},
		{"PUT", "/jobs/{key}", fromBody(h.putJob)},
		{"DELETE", "/jobs/{key}", deleteKey(jobs.Delete)},
		{"POST", "/jobs/{key}/pause", pause(jobs.Pause)},
		{"POST", "/jobs/{key}/resume", resume(jobs.Resume)},
		{"POST", "/jobs/{key}/fire", fire(jobs.Fire)},

		{"GET", "/groups", withoutInput(h.pausedGroups)},
		{"POST", "/groups/pause", fromBody(h.pauseGroup)},
		{"POST", "/groups/resume", fromBody(h.resumeGroup)},

		{"GET", "/calendars", fromQuery(h.listCalendars)},
		{"GET", "/calendars/{key}", get(calendars.Get)},
		{"PUT", "/calendars/{key}", fromBody(h.putCalendar)},
		{"DELETE", "/calendars/{key}", do(calendars.Delete)},

		{"GET", "/runs", fromQuery(h.listRuns)},
		{"GET", "/runs/{key}", get(h.attempts)},
		{"GET", "/runs/{key}/wait", fromQuery(h.wait)},
		{"POST", "/runs/{key}/retry", do(runs.Retry)},
		{"POST", "/runs/{key}/cancel", do(runs.Cancel)},
		{"POST", "/runs/{key}/abandon", do(runs.Abandon)},

		{"GET", "/misfires", fromQuery(h.listMisfires)},
		{"GET", "/misfires/{key}", get(h.client.Misfires().Get)},

		{"GET", "/nodes", withoutInput(h.listNodes)},
		{"GET", "/nodes/{key}", get(nodes.Get)},
		{"POST", "/nodes/{key}/standby", do(nodes.Standby)},
		{"POST", "/nodes/{key}/resume", do(nodes.Resume)},

		{"GET", "/locks", fromQuery(h.listLocks)},
		{"GET", "/locks/{key}", get(locks.Get)},
		{"POST", "/locks/{key}/release", do(locks.Release)},
	}
}

func (h *handler) routeAPI() {
	methods := map[string][]string{}
	for _, route := range h.apiRoutes() {
		methods[route.path] = append(methods[route.path], route.method)
		h.private.HandleFunc(route.method+" "+apiRoot+route.path, func(w http.ResponseWriter, r *http.Request) {
			// No path can hold the keys ".", ".." and "/", and some proxies decode the slashes of others.
			if query := r.URL.Query(); query.Has("key") && keyOf(r) == "-" {
				r.SetPathValue("key", query.Get("key"))
				query.Del("key")
				r.URL.RawQuery = query.Encode()
			}
			if err := route.serve(h, w, r); err != nil {
				h.fail(w, r, err)
			} else if route.method != http.MethodGet {
				h.logChange(r, route.method+" "+route.path, keyOf(r))
			}
		})
	}
	for path, allowed := range methods {
		h.private.HandleFunc(apiRoot+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			h.fail(w, r, errMethod)
		})
	}
	h.private.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		h.fail(w, r, fmt.Errorf("%w: no operation has this path; a slash in a key is written %%2F", scheduler.ErrNotFound))
	})
}

func (h *handler) logChange(r *http.Request, action, key string) {
	h.config.Logger.InfoContext(r.Context(), "dashboard action", "action", action, "key", key, "from", r.RemoteAddr)
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func keyOf(r *http.Request) string { return r.PathValue("key") }

func serveOpenAPI(_ *handler, w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // fails only if the caller has gone
	return nil
}

func (h *handler) writeJSON(w http.ResponseWriter, r *http.Request, status int, value any) {
	text, err := json.Marshal(value)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // fails only if the caller has gone
}

// operation reads a query and a body, either of which may be nothing, and replies with a call's result.
func operation[Q, B, Out any](call func(*http.Request, Q, B) (Out, error)) endpoint {
	return func(h *handler, w http.ResponseWriter, r *http.Request) error {
		var query Q
		var body B
		if err := decodeQuery(r, &query); err != nil {
			return err
		}
		if err := decodeBody(r, &body); err != nil {
			return err
		}
		out, err := call(r, query, body)
		if err != nil {
			return err
		}
		if _, empty := any(out).(nothing); empty {
			w.WriteHeader(http.StatusNoContent)
		} else {
			h.writeJSON(w, r, http.StatusOK, out)
		}
		return nil
	}
}

func fromQuery[In, Out any](call func(*http.Request, In) (Out, error)) endpoint {
	return operation(func(r *http.Request, in In, _ nothing) (Out, error) { return call(r, in) })
}

func fromBody[In, Out any](call func(*http.Request, In) (Out, error)) endpoint {
	return operation(func(r *http.Request, _ nothing, in In) (Out, error) { return call(r, in) })
}

func withoutInput[Out any](call func(*http.Request) (Out, error)) endpoint {
	return operation(func(r *http.Request, _, _ nothing) (Out, error) { return call(r) })
}

func get[Out any](call func(ctx context.Context, key string) (Out, error)) endpoint {
	return withoutInput(func(r *http.Request) (Out, error) { return call(r.Context(), keyOf(r)) })
}

func do(call func(ctx context.Context, key string) error) endpoint {
	return withoutInput(func(r *http.Request) (nothing, error) { return nothing{}, call(r.Context(), keyOf(r)) })
}
