package tracing_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/telemetry/tracing"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func record() (*tracetest.SpanRecorder, trace.TracerProvider) {
	spans := tracetest.NewSpanRecorder()
	return spans, sdk.NewTracerProvider(sdk.WithSpanProcessor(spans))
}

func TestEveryAttemptLinksToTheSpanThatScheduledIt(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		mail := scheduler.NewKind[string]("mail")
		client, err := scheduler.NewClient(r.Store(), scheduler.ClientConfig{Metadata: tracing.Metadata})
		require.NoError(t, err)
		spans, provider := record()
		ctx, request := provider.Tracer("app").Start(t.Context(), "sign up")
		require.NoError(t, client.Jobs().Create(ctx, mail.Job("welcome", "", scheduler.JobOptions{Backoff: time.Millisecond},
			scheduler.Trigger{Schedule: trigger.At(time.Now())})))

		inHandler := make(chan trace.SpanContext, 2)
		r.Start(scheduler.Config{
			Middleware: []scheduler.Middleware{tracing.Middleware(provider)},
			Handlers: []scheduler.Handler{mail.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
				if inHandler <- trace.SpanContextFromContext(ctx); run.Attempt == 1 {
					panic("boom")
				}
				return nil
			})},
		})
		run := r.AwaitRuns(1, scheduler.RunSucceeded)[0]

		require.Len(t, spans.Ended(), 2)
		for i, span := range spans.Ended() {
			assert.Equal(t, "run mail", span.Name())
			assert.Equal(t, span.SpanContext(), <-inHandler)
			assert.NotEqual(t, request.SpanContext().TraceID(), span.SpanContext().TraceID())
			require.Len(t, span.Links(), 1)
			assert.Equal(t, request.SpanContext().WithRemote(true), span.Links()[0].SpanContext)
			assert.Subset(t, span.Attributes(), []attribute.KeyValue{
				attribute.String("quartz.fire_id", run.FireID), attribute.String("quartz.job", "welcome"), attribute.Int("quartz.attempt", i+1),
			})
		}
		assert.Equal(t, sdk.Status{Code: codes.Error, Description: "panic: boom"}, spans.Ended()[0].Status())
		assert.Equal(t, codes.Unset, spans.Ended()[1].Status().Code)
	})
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		err     error
		outcome string
		status  sdk.Status
	}{
		{nil, "succeeded", sdk.Status{}},
		{scheduler.EndTrigger(), "succeeded", sdk.Status{}},
		{scheduler.Snooze(time.Second), "snoozed", sdk.Status{}},
		{scheduler.Veto("not today"), "vetoed", sdk.Status{}},
		{errors.New("caf\xe9"), "failed", sdk.Status{Code: codes.Error, Description: "caf\uFFFD"}},
	} {
		spans, provider := record()
		err := tracing.Middleware(provider)(t.Context(), &scheduler.RunInfo{}, func(context.Context) error { return c.err })
		assert.Equal(t, c.err, err)
		assert.Contains(t, spans.Ended()[0].Attributes(), attribute.String("quartz.outcome", c.outcome))
		assert.Equal(t, c.status, spans.Ended()[0].Status())
	}
}

func TestAStoppedRunSaysWhy(t *testing.T) {
	spans, provider := record()
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(scheduler.ErrShutdown)
	assert.Error(t, tracing.Middleware(provider)(ctx, &scheduler.RunInfo{}, context.Context.Err))
	assert.Contains(t, spans.Ended()[0].Attributes(), attribute.String("quartz.stopped_by", scheduler.ErrShutdown.Error()))
}

func TestTheSpanAroundTheNodeIsNeitherParentNorLink(t *testing.T) {
	assert.Empty(t, tracing.Metadata(t.Context()))
	for _, metadata := range []map[string]string{nil, {"traceparent": "garbled"}} {
		spans, provider := record()
		ctx, _ := provider.Tracer("app").Start(t.Context(), "main")
		require.NoError(t, tracing.Middleware(provider)(ctx, &scheduler.RunInfo{Metadata: metadata}, context.Context.Err))
		assert.False(t, spans.Ended()[0].Parent().IsValid())
		assert.Empty(t, spans.Ended()[0].Links())
	}
}
