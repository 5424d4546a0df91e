package serve

import (
	"context"
	"log/slog"
	"time"

	"github.com/lmittmann/tint"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

// newLogger logs to Stdout, since the log is all the result that these commands have.
func newLogger(env *cli.Env) *slog.Logger {
	if env.JSON() {
		return slog.New(slog.NewJSONHandler(env.Stdout, nil))
	}
	options := &tint.Options{NoColor: !env.Color, TimeFormat: "2006-01-02T15:04:05.000Z07:00", ReplaceAttr: plainText}
	if env.Terminal {
		options.TimeFormat = time.TimeOnly
	}
	return slog.New(tint.NewTextHandler(env.Stdout, options))
}

// plainText spells out control characters, of which tint would pass escape sequences on to the terminal.
func plainText(_ []string, attr slog.Attr) slog.Attr {
	if _, isError := attr.Value.Any().(error); isError || attr.Value.Kind() == slog.KindString {
		return slog.String(attr.Key, cli.Line(attr.Value.String()))
	}
	return attr
}

func logStarts(logger *slog.Logger) scheduler.Middleware {
	return func(ctx context.Context, run *scheduler.RunInfo, next func(context.Context) error) error {
		attrs := []slog.Attr{slog.String("job", run.Job), slog.String("scheduled_at", cli.Timestamp(run.ScheduledAt))}
		if run.Missed > 0 {
			attrs = append(attrs, slog.Int64("missed", run.Missed))
		}
		logger.LogAttrs(ctx, slog.LevelInfo, "started", append(attrs, identity(run.FireID, run.Attempt, run.Shard, run.Shards)...)...)
		return next(ctx)
	}
}

// logEnds logs each outcome once it is stored, under the name that quartzctl runs gives it.
func logEnds(logger *slog.Logger) scheduler.Listener {
	return func(event scheduler.Event) {
		switch event := event.(type) {
		case scheduler.EventsDropped:
			logger.Warn("the log fell behind, and lacks the ends of some runs", "events", event.Count)
		case scheduler.RunEnded:
			run, level := &event.Run, slog.LevelInfo
			if run.State.IsFailure() {
				level = slog.LevelWarn
			}
			attrs := []slog.Attr{slog.String("job", run.Job)}
			if !run.StartedAt.IsZero() {
				attrs = append(attrs, slog.String("took", run.EndedAt.Sub(run.StartedAt).Round(time.Millisecond).String()))
			}
			if run.Error != "" {
				attrs = append(attrs, slog.String("error", run.Error))
			}
			logger.LogAttrs(context.Background(), level, string(run.State), append(attrs, identity(run.FireID, run.Attempt, run.Shard, run.Shards)...)...)
		}
	}
}

func identity(fireID string, attempt, shard, shards int) []slog.Attr {
	attrs := []slog.Attr{slog.Int("attempt", attempt)}
	if shards > 0 {
		attrs = append(attrs, slog.Int("shard", shard), slog.Int("shards", shards))
	}
	return append(attrs, slog.String("fire_id", fireID))
}

// nodeLogger leaves out the node's own sample of failed runs, since logEnds has them all.
func nodeLogger(logger *slog.Logger) *slog.Logger { return slog.New(withoutRuns{logger.Handler()}) }

type withoutRuns struct{ slog.Handler }

func (h withoutRuns) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Equal(slog.String("topic", "runs")) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h withoutRuns) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withoutRuns{h.Handler.WithAttrs(attrs)}
}
