package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// span is how much time a page covers.
type span struct {
	Name    string
	Choices []string
	length  time.Duration
}

func spanOf(r *http.Request, byDefault string) (span, error) {
	s := span{Name: cmp.Or(r.URL.Query().Get("span"), byDefault), Choices: []string{"15m", "1h", "6h", "24h"}}
	if !slices.Contains(s.Choices, s.Name) {
		return s, invalid("span", "%.20q is not one of %v", s.Name, s.Choices)
	}
	s.length, _ = time.ParseDuration(s.Name) // every choice parses
	return s, nil
}

type overview struct {
	scheduler.Status
	Span                 span
	Total                scheduler.Activity
	Busy, Workers        int
	Throughput, Lateness plot
	Upcoming             []scheduler.Trigger
}

func (h *handler) overviewPage(r *http.Request) (p page, err error) {
	var view overview
	if view.Span, err = spanOf(r, "1h"); err != nil {
		return p, err
	}
	if view.Status, err = h.client.Status(r.Context()); err != nil {
		return p, err
	}
	minutes, err := h.client.Activity(r.Context(), int(view.Span.length.Minutes()))
	if err != nil {
		return p, err
	}
	for _, node := range view.Nodes {
		if node.State != scheduler.NodeDead && node.State != scheduler.NodeCutOff {
			view.Busy, view.Workers = view.Busy+node.Busy, view.Workers+node.Workers
		}
	}
	view.Total = sum(minutes)
	view.Throughput, view.Lateness = plots(minutes)
	view.Upcoming, err = h.client.Triggers().Upcoming(r.Context(), view.Now.AddDate(1, 0, 0), 5)
	return page{template: "overview", Title: "Overview", Section: "Overview", Live: true, Data: view}, err
}
