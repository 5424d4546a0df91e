package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

func (h *handler) status(r *http.Request) (scheduler.Status, error) {
	status, err := h.client.Status(r.Context())
	status.Nodes = append([]scheduler.NodeInfo{}, status.Nodes...)
	return status, err
}

type activityMinute struct {
	Minute    time.Time `json:"minute"`
	Succeeded int64     `json:"succeeded"`
	Failed    int64     `json:"failed"`
	Other     int64     `json:"other"`
	LateP50   string    `json:"late_p50"`
	LateP99   string    `json:"late_p99"`
}

func (h *handler) activity(r *http.Request, in struct{ Minutes int }) (out listing[activityMinute], err error) {
	minutes, err := h.client.Activity(r.Context(), cmp.Or(in.Minutes, 60))
	for _, m := range minutes {
		out.Items = append(out.Items, activityMinute{m.Minute, m.Succeeded, m.Failed, m.Other, m.LateP50.String(), m.LateP99.String()})
	}
	return out, err
}

type upcomingFilter struct {
	By    time.Time
	Limit int
}

func (h *handler) upcoming(r *http.Request, in upcomingFilter) (out listing[scheduler.Trigger], err error) {
	limit, err := bounded("limit", in.Limit, 100)
	if err != nil {
		return out, err
	}
	return whole(h.client.Triggers().Upcoming(r.Context(), cmp.Or(in.By, time.Now().Add(24*time.Hour)), limit))
}

func (h *handler) explain(r *http.Request, in struct{ At time.Time }) (scheduler.Explanation, error) {
	return h.client.Triggers().Explain(r.Context(), keyOf(r), in.At)
}

func (h *handler) previewStored(r *http.Request, in struct{ Count int }) (out listing[time.Time], err error) {
	count, err := bounded("count", in.Count, defaultSlots)
	if err != nil {
		return out, err
	}
	return whole(h.client.Triggers().Preview(r.Context(), keyOf(r), count))
}

func (h *handler) pausedGroups(r *http.Request) (listing[scheduler.Pause], error) {
	return whole(h.client.Groups().Paused(r.Context()))
}

func (h *handler) listNodes(r *http.Request) (listing[scheduler.NodeInfo], error) {
	return whole(h.client.Nodes().List(r.Context()))
}

func (h *handler) attempts(ctx context.Context, fireID string) (listing[scheduler.RunRecord], error) {
	return whole(h.client.Runs().Attempts(ctx, fireID))
}

// wait returns a firing's last attempt once it has ended, or as it stands when the time is up.
func (h *handler) wait(r *http.Request, in struct{ Seconds int }) (run scheduler.RunRecord, err error) {
	const longest = 25 // within readTimeout
	if in.Seconds < 0 || in.Seconds > longest {
		return run, invalid("seconds", "%d is not from 1 to %d", in.Seconds, longest)
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(cmp.Or(in.Seconds, longest))*time.Second)
	defer cancel()
	if run, err = h.client.Runs().Wait(ctx, keyOf(r)); err == nil || ctx.Err() == nil {
		return run, err
	}
	attempts, err := h.client.Runs().Attempts(r.Context(), keyOf(r))
	if err != nil {
		return run, err
	}
	return attempts[len(attempts)-1], nil
}
