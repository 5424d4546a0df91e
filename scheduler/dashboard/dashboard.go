// Package dashboard serves a web interface and a JSON API for a cluster, as one [http.Handler].
//
// Its links are all relative, so it works under any path and behind a proxy that rewrites paths. Strip the
// path at which it is mounted:
//
//	handler, err := dashboard.New(client, dashboard.Config{Auth: dashboard.Tokens(token, "")})
//	mux.Handle("/ops/", http.StripPrefix("/ops", handler))
//
// The API is under api/v1/, and describes itself at api/v1/openapi.yaml.
package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

const (
	maxBody     = 4 << 20 // 1 MiB of arguments can triple in a form
	maxQuery    = 16 << 10
	readTimeout = 30 * time.Second

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Config sets up a dashboard.
type Config struct {
	// Auth decides who may look and who may act. It has no default: use [Tokens], [Authorize] or [NoAuthentication].
	Auth Auth
	// AllowedHosts, if set, are the only names, addresses or ranges that a request's Host may have, on any port,
	// such as "ops.example.com", "::1" or "10.0.0.0/8". By default any is allowed, except under [NoAuthentication].
	AllowedHosts []string
	// Metrics, if set, is served at "metrics" to viewers and operators, behind the same checks as the pages.
	Metrics http.Handler
	// Title names the cluster on every page, such as "production". The sign-in page does not show it.
	Title string
	// Logger hears of every change that is made, and of the database's errors, whose text is not sent
	// to callers. It is slog's default logger by default.
	Logger *slog.Logger
}

type handler struct {
	client  *scheduler.Client
	config  Config
	hosts   *hostList
	origins http.CrossOriginProtection
	public  http.ServeMux // what needs no role
	private http.ServeMux
}

// New returns the dashboard of a client's cluster, without touching the store. A configuration that makes
// no sense, such as one without Auth, gives [scheduler.ErrInvalid].
//
// The handler refuses writes from other origins, and bodies over 4 MiB. It gives up on a read after 30 s.
func New(client *scheduler.Client, config Config) (http.Handler, error) {
	if client == nil {
		return nil, invalid("dashboard", "it needs a client")
	}
	if err := config.Auth.check(); err != nil {
		return nil, err
	}
	hosts, err := allowedHosts(config)
	if err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	h := &handler{client: client, config: config, hosts: hosts}
	if config.Metrics != nil {
		h.private.Handle("GET /metrics", config.Metrics)
	}
	h.routeAPI()
	h.routePages()
	h.routeSignIn()
	return h, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	if err := h.admit(r); err != nil {
		h.fail(w, rooted(r), err)
		return
	}
	// At /ops, the pages' relative links would lead out of /ops/.
	if asked, _, _ := strings.Cut(r.RequestURI, "?"); r.URL.Path == "" && asked != "" && !strings.HasSuffix(asked, "/") {
		redirect(w, withQuery(path.Base(asked)+"/", r.URL.Query()))
		return
	}
	r = rooted(r)
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	if _, pattern := h.public.Handler(r); pattern != "" {
		h.public.ServeHTTP(w, r)
	} else if h.isSignInLink(r) {
		h.signInByLink(w, r)
	} else {
		h.serveByRole(w, r)
	}
}

// admit makes the checks that do not depend on who is asking.
func (h *handler) admit(r *http.Request) error {
	switch {
	case !h.hosts.allow(r.Host):
		return fmt.Errorf("%w: %.100q is not one of the dashboard's allowed hosts", errForbidden, r.Host)
	case h.origins.Check(r) != nil:
		return fmt.Errorf("%w: a page of another origin may not change anything", errForbidden)
	case len(r.URL.RawQuery) > maxQuery:
		return fmt.Errorf("the query is %w: the limit is %d bytes", scheduler.ErrTooLarge, maxQuery)
	case r.ContentLength > maxBody:
		return bodyError(&http.MaxBytesError{Limit: maxBody})
	}
	return nil
}

type roleKey struct{}

func (h *handler) serveByRole(w http.ResponseWriter, r *http.Request) {
	role, reading := h.config.Auth.role(r), r.Method == http.MethodGet || r.Method == http.MethodHead
	if role != Viewer && role != Operator {
		h.turnAway(w, r)
		return
	}
	ctx := context.WithValue(r.Context(), roleKey{}, role)
	if reading {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readTimeout)
		defer cancel()
	} else if role != Operator {
		h.fail(w, r.WithContext(ctx), errReadOnly)
		return
	}
	h.private.ServeHTTP(w, r.WithContext(ctx))
}

func roleOf(r *http.Request) Role {
	role, _ := r.Context().Value(roleKey{}).(Role)
	return role
}

// rooted gives back the leading slash that stripping "/ops/" takes from a path.
func rooted(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	if !strings.HasPrefix(r.URL.EscapedPath(), "/") {
		r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, "/"+r.URL.EscapedPath()
	}
	return r
}

// redirect keeps its target relative, unlike [http.Redirect], which would resolve it against the stripped path.
func redirect(w http.ResponseWriter, target string) {
	w.Header().Set("Location", "./"+target)
	w.WriteHeader(http.StatusSeeOther)
}

func withQuery(page string, query url.Values) string {
	if len(query) == 0 {
		return page
	}
	return page + "?" + query.Encode()
}
