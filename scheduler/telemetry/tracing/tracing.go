// Package tracing gives each run an OpenTelemetry span, linked to the span that scheduled it.
//
// Set [Metadata] on the clients that schedule work, and [Middleware] on the nodes that run it.
package tracing

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/quartzite/quartzite/scheduler"
)

const scope = "github.com/quartzite/quartzite/scheduler/telemetry/tracing"

// Metadata is for ClientConfig.Metadata. It returns the context's span as W3C "traceparent" and "tracestate",
// in a new map to which the caller may add. Baggage is left out, since it would be stored with the trigger.
func Metadata(ctx context.Context) map[string]string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier
}

// Middleware returns the middleware that runs each attempt in a span named "run KIND". List it first, so
// that it sees what the others decide. The global provider is otel.GetTracerProvider().
//
// The span starts a trace of its own and links to the one that scheduled the work, which may have ended
// months ago and have any number of firings. A failure sets its status; a snooze or a veto does not.
func Middleware(provider trace.TracerProvider) scheduler.Middleware {
	tracer := provider.Tracer(scope)
	return func(ctx context.Context, run *scheduler.RunInfo, next func(context.Context) error) error {
		options := []trace.SpanStartOption{trace.WithNewRoot(), trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(describe(run)...)}
		// Extracting from ctx would find the span around Node.Run when the metadata has none.
		origin := trace.LinkFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier(run.Metadata)))
		if origin.SpanContext.IsValid() {
			options = append(options, trace.WithLinks(origin))
		}
		ctx, span := tracer.Start(ctx, "run "+run.Kind, options...)
		defer span.End()

		err := next(ctx)
		outcome := scheduler.OutcomeOf(err)
		span.SetAttributes(attribute.String("quartz.outcome", string(outcome)))
		if cause := context.Cause(ctx); cause != nil {
			span.SetAttributes(attribute.String("quartz.stopped_by", cause.Error()))
		}
		if outcome == scheduler.RunFailed {
			// Protocol buffers refuse invalid UTF-8, so one such error would cost a whole batch of spans.
			span.SetStatus(codes.Error, strings.ToValidUTF8(err.Error(), "\uFFFD"))
		}
		return err
	}
}

func describe(run *scheduler.RunInfo) []attribute.KeyValue {
	attributes := []attribute.KeyValue{
		attribute.String("quartz.kind", run.Kind),
		attribute.String("quartz.fire_id", run.FireID),
		attribute.String("quartz.origin", string(run.Origin)),
		attribute.String("quartz.node", run.Node),
		attribute.String("quartz.scheduled_at", run.ScheduledAt.Format(time.RFC3339Nano)),
		attribute.Int("quartz.attempt", run.Attempt),
	}
	for _, optional := range []attribute.KeyValue{
		attribute.String("quartz.job", run.Job), attribute.String("quartz.trigger", run.Trigger), attribute.String("quartz.parent", run.Parent),
	} {
		if optional.Value.AsString() != "" {
			attributes = append(attributes, optional)
		}
	}
	if run.Shards > 0 {
		attributes = append(attributes, attribute.Int("quartz.shard", run.Shard), attribute.Int("quartz.shards", run.Shards))
	}
	return attributes
}
