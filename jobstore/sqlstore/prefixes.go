package sqlstore

import (
	"context"
	"fmt"
	"math"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// The history and the misfires are listed by time, and no index gives that order within a prefix. A walk
// through time soon fills a page if many rows have the prefix, and if few have, they can all be sorted.

// fewRows is how many rows count as too many to sort.
const fewRows = 1000

// underPrefix returns a derived table of the rows whose job or trigger has @prefix. Its limits leave
// nothing out: they keep a planner from bringing in the outer query's order.
func underPrefix(table string) string {
	return fmt.Sprintf(`(
		SELECT * FROM (SELECT * FROM quartz_%[1]s {index %[1]s_job}
			WHERE job_key >= @prefix AND job_key < @past_prefix AND job_key <> ''
			LIMIT @all) AS by_job
		UNION ALL SELECT * FROM (SELECT * FROM quartz_%[1]s {index %[1]s_trigger}
			WHERE trigger_key >= @prefix AND trigger_key < @past_prefix AND (job_key < @prefix OR job_key >= @past_prefix)
			LIMIT @all) AS by_trigger) AS under_prefix`, table)
}

// weighPrefix sets @rare if a subject is best found by [underPrefix], and otherwise @common.
func (t *tx) weighPrefix(ctx context.Context, table string, subject jobstore.Subject, params dialect.Params) (err error) {
	rare := false
	if subject.Prefix != "" && subject.Job == "" && subject.Trigger == "" {
		params["few"], params["all"] = fewRows, int64(math.MaxInt64)
		err = t.query(ctx, dialect.Query{SQL: fmt.Sprintf(`
			SELECT count(*) FROM (
				SELECT one FROM (SELECT 1 AS one FROM quartz_%[1]s {index %[1]s_job}
					WHERE job_key >= @prefix AND job_key < @past_prefix AND job_key <> '' ORDER BY job_key LIMIT @few) AS by_job
				UNION ALL SELECT one FROM (SELECT 1 AS one FROM quartz_%[1]s {index %[1]s_trigger}
					WHERE trigger_key >= @prefix AND trigger_key < @past_prefix ORDER BY trigger_key LIMIT @few) AS by_trigger
			) AS under_prefix`, table), Params: params,
		}, func(row dialect.Row) { rare = row.Int() < fewRows })
	}
	params["rare"], params["common"] = rare, !rare
	return err
}
