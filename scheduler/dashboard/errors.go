package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

var (
	errNoToken   = errors.New("a valid token is needed, as in Authorization: Bearer TOKEN")
	errForbidden = errors.New("forbidden")
	errReadOnly  = fmt.Errorf("%w: your access is read-only", errForbidden)
	errMethod    = errors.New("the method is not allowed here")
)

// problem is an error as callers see it.
type problem struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// knownErrors are matched in order. From status 500 on, only the sentinel's text is sent, since a
// driver's may name hosts and users.
var knownErrors = []struct {
	err    error
	status int
	code   string
}{
	{errNoToken, http.StatusUnauthorized, "unauthorized"},
	{errForbidden, http.StatusForbidden, "forbidden"},
	{errMethod, http.StatusMethodNotAllowed, "method-not-allowed"},
	{scheduler.ErrTooLarge, http.StatusRequestEntityTooLarge, "too-large"},
	{trigger.ErrNeverFires, http.StatusUnprocessableEntity, "never-fires"},
	{scheduler.ErrInvalid, http.StatusBadRequest, "invalid"},
	{scheduler.ErrNotFound, http.StatusNotFound, "not-found"},
	{scheduler.ErrExists, http.StatusConflict, "exists"},
	{scheduler.ErrDeclared, http.StatusConflict, "declared"},
	{scheduler.ErrInUse, http.StatusConflict, "in-use"},
	{scheduler.ErrConflict, http.StatusConflict, "conflict"},
	{jobstore.ErrContended, http.StatusServiceUnavailable, "unavailable"},
	{jobstore.ErrNotMigrated, http.StatusServiceUnavailable, "unavailable"},
	{jobstore.ErrSchemaTooNew, http.StatusServiceUnavailable, "unavailable"},
	{jobstore.ErrReadOnly, http.StatusServiceUnavailable, "unavailable"},
	{jobstore.ErrStorageFull, http.StatusServiceUnavailable, "unavailable"},
}

func (h *handler) problemOf(r *http.Request, err error) problem {
	p := problem{http.StatusInternalServerError, "internal", "the request failed; the server's log says why"}
	if errors.Is(err, context.DeadlineExceeded) {
		p = problem{http.StatusGatewayTimeout, "timeout", "the database took too long; a narrower filter may help"}
	}
	for _, known := range knownErrors {
		if errors.Is(err, known.err) {
			if known.status < http.StatusInternalServerError {
				return problem{known.status, known.code, err.Error()}
			}
			p = problem{known.status, known.code, known.err.Error()}
			break
		}
	}
	if !errors.Is(r.Context().Err(), context.Canceled) {
		h.config.Logger.ErrorContext(r.Context(), "dashboard request failed", "path", r.URL.Path, "error", err)
	}
	return p
}

func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	p := h.problemOf(r, err)
	if isAPI(r) {
		h.writeJSON(w, r, p.Status, p)
		return
	}
	h.render(w, r, p.Status, page{template: "error", Title: http.StatusText(p.Status), Data: p})
}

func invalid(what, format string, args ...any) error {
	return fmt.Errorf("%w %s: %s", scheduler.ErrInvalid, what, fmt.Sprintf(format, args...))
}

// bodyError is the error for a body that could not be read.
func bodyError(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("the request is %w: the limit is %d bytes", scheduler.ErrTooLarge, tooLarge.Limit)
	}
	return invalid("request", "%.500s", err.Error())
}
