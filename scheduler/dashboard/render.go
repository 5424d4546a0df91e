package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

//go:embed assets templates
var files embed.FS

// templates holds each page's template, by name, joined with the layout and the shared parts.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // only a bad pattern fails
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

// page is what a template is given.
type page struct {
	template string
	Title    string
	Section  string // the link in the navigation that it falls under
	Live     bool   // the browser reloads its contents every few seconds
	Data     any

	// render fills in the rest.
	Root, Here, Cluster, Notice string
	Back                        string // the page that a form was sent from
	Query                       url.Values
	Known, Operator, CanSignOut bool
}

// Every page is one path segment below the mount, with its key in the query. So any key fits in a link, and
// one relative link is right on all pages.
func (h *handler) routePages() {
	for pattern, build := range map[string]func(*http.Request) (page, error){
		"/{$}": h.overviewPage, "/timeline": h.timelinePage,
		"/triggers": h.triggersPage, "/trigger": h.triggerPage, "/editor": h.editorPage, "/preview": h.previewPage,
		"/jobs": h.jobsPage, "/job": h.jobPage, "/runs": h.runsPage, "/run": h.runPage,
		"/misfires": h.misfiresPage, "/calendars": h.calendarsPage, "/nodes": h.nodesPage,
	} {
		h.private.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			if p, err := build(r); err != nil {
				h.fail(w, r, err)
			} else {
				h.render(w, r, http.StatusOK, p)
			}
		})
	}
	h.private.HandleFunc("POST /editor", h.submitEditor)
	h.private.HandleFunc("POST /do", h.act)
	h.private.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		h.fail(w, r, fmt.Errorf("%w: there is no such page; a dashboard under a path needs http.StripPrefix", scheduler.ErrNotFound))
	})

	for _, name := range []string{"style.css", "script.js", "icon.svg"} {
		content, _ := files.ReadFile("assets/" + name) // embedded
		tag := fmt.Sprintf(`"%.8x"`, sha256.Sum256(content))
		h.public.HandleFunc("GET /assets/"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-cache")
			w.Header().Set("ETag", tag)
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
		})
	}
}

func (h *handler) render(w http.ResponseWriter, r *http.Request, status int, p page) {
	p.Root, p.Here, p.Query = "./"+strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1), here(r), pageQuery(r)
	p.Back = returnTo(r.PostForm.Get("back"), "")
	p.Known, p.Operator = roleOf(r) != None, roleOf(r) == Operator
	if p.Known {
		p.Cluster, p.CanSignOut, p.Notice = h.config.Title, h.config.Auth.tokens != nil, notice(r.URL.Query().Get("done"))
	}
	var html bytes.Buffer
	if err := templates()[p.template].ExecuteTemplate(&html, "layout", p); err != nil {
		problem := h.problemOf(r, err)
		http.Error(w, problem.Message, problem.Status)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // fails only if the caller has gone
}

// pageQuery is the query without what is meant for one visit only.
func pageQuery(r *http.Request) url.Values {
	query := r.URL.Query()
	query.Del("done")
	query.Del("token")
	return query
}

// here is the page's own address, relative to the mount.
func here(r *http.Request) string {
	if r.Method == http.MethodPost {
		return "" // it cannot be opened again
	}
	return withQuery(strings.TrimPrefix(r.URL.Path, "/"), pageQuery(r))
}

// returnTo rebuilds an address that a form sent, so that it can only name one of the dashboard's pages.
func returnTo(back, done string) string {
	name, rawQuery, _ := strings.Cut(back, "?")
	query, _ := url.ParseQuery(rawQuery) // what is malformed is left out
	if strings.ContainsFunc(name, func(c rune) bool { return c < 'a' || c > 'z' }) {
		name, query = "", url.Values{}
	}
	if done != "" {
		query.Set("done", done)
	}
	return withQuery(name, query)
}

// With returns the page's address with one parameter changed, and without its cursor.
func (p page) With(name, value string) string {
	address, _, _ := strings.Cut(p.Here, "?")
	query := url.Values{}
	for other, values := range p.Query {
		if other != name && other != "after" {
			query[other] = values
		}
	}
	if value != "" {
		query.Set(name, value)
	}
	return "./" + withQuery(address, query)
}

// Part returns the page with other data, for a shared template that needs both.
func (p page) Part(data any) page {
	p.Data = data
	return p
}

type section struct{ Name, Address string }

// Sections is the navigation.
func (page) Sections() []section {
	return []section{
		{"Overview", ""}, {"Timeline", "timeline"}, {"Triggers", "triggers"}, {"Jobs", "jobs"}, {"Runs", "runs"},
		{"Misfires", "misfires"}, {"Calendars", "calendars"}, {"Nodes", "nodes"},
	}
}
