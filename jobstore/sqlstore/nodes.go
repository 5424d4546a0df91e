package sqlstore

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

type nodes struct{ table[string, jobstore.Node] }

func (n nodes) CheckIn(ctx context.Context, node jobstore.Node) error {
	return n.tx.query(ctx, dialect.Query{SQL: dialect.CheckIn, Params: dialect.Params{
		"id": node.ID, "spec": node.Spec, "status": node.Status, "uptime": node.Uptime, "standby": node.Standby,
	}}, nil)
}

func (n nodes) All(ctx context.Context) ([]jobstore.Node, error) {
	return n.list(ctx, n.tx, dialect.Query{SQL: `SELECT {columns} FROM quartz_nodes ORDER BY id`})
}
