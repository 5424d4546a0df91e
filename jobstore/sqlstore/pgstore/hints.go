package pgstore

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

const hintFormat = "%s %d %d"

func (b *backend) channel() string { return b.Prefix + "wake" }

// announcement is a transaction of its own. A hint need not be durable, and other notifiers would queue
// behind its flush.
func (b *backend) announcement(hint jobstore.Hint) request {
	return request{Statement: syntax.Render(b.Prefix, dialect.Query{
		SQL:    `SELECT set_config('synchronous_commit', 'off', true), pg_notify(@channel, @payload)`,
		Params: dialect.Params{"channel": b.channel(), "payload": fmt.Sprintf(hintFormat, b.sender, hint.Queue, hint.Due)},
	})}
}

func (b *backend) Broadcast(ctx context.Context, hint jobstore.Hint) error {
	return b.source.use(ctx, jobstore.Read, func(conn wire) error { return conn.run(ctx, []request{b.announcement(hint)}) })
}

// AnnounceAfterCommit declines unless the connection is the store's own, with no pooler in between.
func (s *session) AnnounceAfterCommit(hint jobstore.Hint) bool {
	if s.writing && isSteered(s.wire) {
		s.afterCommit = new(s.announcement(hint))
	}
	return s.afterCommit != nil
}

func (b *backend) Receive(ctx context.Context, wake func(jobstore.Hint)) error {
	return b.source.useOnce(ctx, func(conn *pgx.Conn) error {
		// Behind a pooler, LISTEN would stay on a server connection that other clients get.
		if direct, err := isDirect(ctx, conn.PgConn()); err != nil {
			return err
		} else if !direct {
			<-ctx.Done()
			return nil
		}
		if _, err := conn.Exec(ctx, "LISTEN "+b.channel()); err != nil {
			return err
		}
		for {
			notice, err := conn.WaitForNotification(ctx)
			if err != nil {
				return err
			}
			var sender string
			var hint jobstore.Hint
			if notice != nil {
				_, _ = fmt.Sscanf(notice.Payload, hintFormat, &sender, &hint.Queue, &hint.Due) // any other payload is a vaguer hint
			}
			if sender != b.sender {
				wake(hint)
			}
		}
	})
}
