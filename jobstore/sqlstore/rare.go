package sqlstore

import (
	"context"
	"math"
	"strings"

	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// shortcut is a few indexed selections that between them hold the rows of a listing.
//
// No index gives a listing's order among the rows of a prefix or a kind. If those are common, a walk in that
// order soon fills a page. If they are rare, the shortcut finds them all, and they can be sorted.
type shortcut []selection

// selection is a query from FROM on, and the condition that leaves out the rows of those before it.
type selection struct{ from, notEarlier string }

var atHome = shortcut{
	{`FROM quartz_triggers {index triggers_queue} WHERE queue = @route`, ``},
	{`FROM quartz_triggers {index triggers_job} WHERE job_key {in @home_jobs} AND job_key <> ''`, `AND queue <> @route`},
	{`FROM quartz_triggers {index triggers_queue} WHERE queue <= @through AND kind = @kind`, `AND (job_key = '' OR NOT job_key {in @home_jobs})`},
}

// underPrefix is for the history or the misfires.
func underPrefix(table string) shortcut {
	return shortcut{
		{`FROM quartz_` + table + ` {index ` + table + `_job} WHERE job_key >= @prefix AND job_key < @past_prefix AND job_key <> ''`, ``},
		{`FROM quartz_` + table + ` {index ` + table + `_trigger} WHERE trigger_key >= @prefix AND trigger_key < @past_prefix`,
			`AND (job_key < @prefix OR job_key >= @past_prefix)`},
	}
}

// table returns the rows as a derived table. Its limits leave nothing out: they keep a planner from
// bringing in the listing's order.
func (s shortcut) table() string {
	parts := make([]string, len(s))
	for i, part := range s {
		parts[i] = `SELECT * FROM (SELECT * ` + part.from + ` ` + part.notEarlier + ` LIMIT @all) AS part`
	}
	return `(` + strings.Join(parts, ` UNION ALL `) + `) AS shortcut`
}

// weigh sets @rare if the shortcut applies and has few rows, and otherwise @common.
func (s shortcut) weigh(ctx context.Context, t *tx, applies bool, params dialect.Params) error {
	const few = 1000
	params["few"], params["all"] = few, int64(math.MaxInt64)
	rare := applies
	for i := 0; rare && i < len(s); i++ {
		count := dialect.Query{SQL: `SELECT count(*) FROM (SELECT 1 AS one ` + s[i].from + ` LIMIT @few) AS counted`, Params: params}
		if err := t.query(ctx, count, func(row dialect.Row) { rare = row.Int() < few }); err != nil {
			return err
		}
	}
	params["rare"], params["common"] = rare, !rare
	return nil
}
