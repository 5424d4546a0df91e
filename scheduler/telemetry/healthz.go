// Package telemetry answers health probes, with the standard library alone. Prometheus metrics are in
// package metrics and OpenTelemetry spans in package tracing, so a program links only what it uses.
package telemetry

import (
	"fmt"
	"net/http"

	"github.com/quartzite/quartzite/scheduler"
)

// Healthz returns the handler for /healthz. It answers 200 while the node can fire, and 503 before it has
// started, once it has stopped, and while it cannot check in or a loop is stalled. It never touches the
// database and gives no reason, so it needs no token: the reason is in the node's log and in Node.Health.
func Healthz(node *scheduler.Node) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status, text := http.StatusOK, "ok"
		if node.Health().Err != nil {
			status, text = http.StatusServiceUnavailable, "unhealthy"
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_, _ = fmt.Fprintln(w, text) // fails only if the prober has gone
	})
}
