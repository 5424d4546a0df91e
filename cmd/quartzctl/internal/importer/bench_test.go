//go:build unix

package importer_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/quartz"
)

// BenchmarkImport imports 100,000 triggers of all four types, each with a job and a data map of its own, and then cuts
// over. Quartz writes a thousand, which SQL copies into further groups. Run it with -benchtime 1x.
func BenchmarkImport(b *testing.B) {
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL} {
		b.Run(string(engine), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				db := dbtest.New(b, engine)
				fillQuartz(b, db)
				store, err := urlstore.Open(b.Context(), db.URL)
				require.NoError(b, err)
				require.NoError(b, store.Migrate(b.Context()))
				require.NoError(b, store.Close())
				b.StartTimer()
				for _, step := range [][]string{{"import"}, {"cut-over", "--cut-over", "--quartz-stopped"}} {
					start, cpu := time.Now(), cpuSeconds(b)
					got := run(b, "", append([]string{"quartz", "--db", db.URL, "--from", db.URL, "--zone", quartz.Zone}, step[1:]...)...)
					b.ReportMetric(time.Since(start).Seconds(), step[0]+"-s")
					b.ReportMetric(cpuSeconds(b)-cpu, step[0]+"-cpu-s")
					require.Equal(b, cli.ExitOK, got.status, got.stderr)
					require.Contains(b, got.stdout[strings.LastIndex(got.stdout, "Imported"):], "100,000 jobs, 100,000 triggers")
				}
			}
		})
	}
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func fillQuartz(b *testing.B, db dbtest.DB) {
	java := quartz.Start(b, quartz.Config{URL: db.URL})
	java.Do("random 1000")
	java.Kill()
	sql, copies := db.SQL(b), "SELECT 1 AS n"
	for n := 2; n < 100; n++ {
		copies += fmt.Sprint(" UNION ALL SELECT ", n)
	}
	for _, table := range []string{"JOB_DETAILS", "TRIGGERS", "SIMPLE_TRIGGERS", "CRON_TRIGGERS", "SIMPROP_TRIGGERS"} {
		columns := func() []string {
			rows, err := sql.QueryContext(b.Context(), "SELECT * FROM QRTZ_"+table+" LIMIT 0")
			require.NoError(b, err)
			defer rows.Close()
			names, err := rows.Columns()
			require.NoError(b, err)
			require.NoError(b, rows.Err())
			return names
		}()
		for i, column := range columns {
			if strings.HasSuffix(strings.ToLower(column), "_group") {
				columns[i] = "CONCAT(" + column + ", n)"
			}
		}
		_, err := sql.ExecContext(b.Context(), fmt.Sprintf("INSERT INTO QRTZ_%s SELECT %s FROM QRTZ_%[1]s, (%[3]s) copies", table, strings.Join(columns, ", "), copies))
		require.NoError(b, err)
	}
}
