package transfer_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

var update = flag.Bool("update", false, "rewrite the sample dump")

const sample = "testdata/version1.jsonl"

// filled returns n rows in which every field is set, and differs from every other.
func filled[Row any](n int) []Row {
	rows, next := make([]Row, n), int64(1<<53) // past what a float holds exactly
	for i := range rows {
		row := reflect.ValueOf(&rows[i]).Elem()
		for _, field := range reflect.VisibleFields(row.Type()) {
			next++
			switch value := row.FieldByIndex(field.Index); {
			case field.Type == reflect.TypeFor[jobstore.Shelf]():
				value.SetInt(int64(jobstore.Trouble) - int64(i%2))
			case field.Name == "Rank" || field.Name == "Attempt":
				value.SetInt(next % 1000)
			case value.CanInt():
				value.SetInt(next)
			case value.Kind() == reflect.String:
				value.SetString(fmt.Sprintf("%s é%05d", field.Name, next-1<<53))
			case value.Kind() == reflect.Slice:
				value.SetBytes([]byte{0, 0xff, byte(next)})
			}
		}
	}
	return rows
}

var entryTables = []jobstore.EntryTable{
	jobstore.Adoptions, jobstore.Calendars, jobstore.Followers, jobstore.Joins, jobstore.Manifests, jobstore.Pauses, jobstore.Routes, jobstore.States,
}

func write(t *testing.T, r *rig.Rig, fn func(context.Context, jobstore.Tx) error) {
	require.NoError(t, r.Store().Do(t.Context(), jobstore.Access{Mode: jobstore.Write}, fn))
}

// fill stores n rows in each table. The first job is not deleted.
func fill(t *testing.T, r *rig.Rig, n int) {
	write(t, r, func(ctx context.Context, tx jobstore.Tx) error {
		jobs := filled[jobstore.Job](n + 1)
		jobs[0].Deleted = 0
		errs := []error{
			tx.Jobs().Insert(ctx, jobs), tx.Triggers().Insert(ctx, filled[jobstore.Trigger](n)), tx.Runs().Insert(ctx, filled[jobstore.Run](n)),
			tx.History().Append(ctx, filled[jobstore.Ended](n)), tx.Misfires().Insert(ctx, filled[jobstore.Misfire](n)),
		}
		for _, table := range entryTables {
			errs = append(errs, tx.Entries(table).Insert(ctx, filled[jobstore.Entry](n)))
		}
		return errors.Join(errs...)
	})
}

// contents reads every table straight from the store.
func contents(t *testing.T, r *rig.Rig) (tables []any) {
	add := func(rows any, err error) {
		require.NoError(t, err)
		if reflect.ValueOf(rows).Len() > 0 {
			tables = append(tables, rows)
		}
	}
	write(t, r, func(ctx context.Context, tx jobstore.Tx) error {
		add(tx.Jobs().List(ctx, jobstore.JobFilter{}))
		add(tx.Jobs().List(ctx, jobstore.JobFilter{Deleted: true}))
		add(tx.Triggers().List(ctx, jobstore.TriggerFilter{}))
		add(tx.Runs().List(ctx, jobstore.RunFilter{}))
		add(tx.History().List(ctx, jobstore.HistoryFilter{}))
		add(tx.Misfires().List(ctx, jobstore.MisfireFilter{}))
		for _, table := range entryTables {
			add(tx.Entries(table).List(ctx, jobstore.EntryFilter{}))
		}
		return nil
	})
	return tables
}

func newSQLite(t *testing.T) *rig.Rig { return rig.New(t, dbtest.New(t, dbtest.SQLite)) }

func export(t *testing.T, r *rig.Rig) string {
	var dump bytes.Buffer
	_, err := r.Export(t.Context(), &dump)
	require.NoError(t, err)
	return dump.String()
}

func load(t *testing.T, r *rig.Rig, dump string) scheduler.DumpContents {
	loaded, err := r.Import(t.Context(), strings.NewReader(dump))
	require.NoError(t, err)
	return loaded
}

// A dump does not depend on the engine that wrote it, so a move in and out of each covers every pair.
func TestEveryRowSurvivesEveryEngine(t *testing.T) {
	const n = 1001 // more than a page
	source := newSQLite(t)
	fill(t, source, n)
	want, dump := contents(t, source), export(t, source)
	require.Len(t, want, 14)
	rowsOf := func(dump string) string { return dump[strings.Index(dump, "\n"):strings.Index(dump, `{"end":`)] }

	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		_, err := r.Import(t.Context(), strings.NewReader(dump[:len(dump)-100]))
		require.ErrorIs(t, err, scheduler.ErrInvalid)
		require.Empty(t, contents(t, r))

		assert.Equal(t, scheduler.DumpContents{Jobs: 1, Triggers: n, Calendars: n, OpenRuns: n, EndedRuns: n, Misfires: n}, load(t, r, dump))
		assert.True(t, reflect.DeepEqual(want, contents(t, r)), "the rows differ")
		assert.Zero(t, strings.Compare(rowsOf(dump), rowsOf(export(t, r))), "the dumps differ")
		write(t, r, func(ctx context.Context, tx jobstore.Tx) error {
			token, err := tx.Token(ctx)
			assert.Greater(t, token, filled[jobstore.Run](n)[n-1].Token)
			return err
		})

		_, err = r.Import(t.Context(), strings.NewReader(dump))
		assert.ErrorIs(t, err, scheduler.ErrConflict)
	})
}

func readSample(t *testing.T) string {
	dump, err := os.ReadFile(sample)
	require.NoError(t, err)
	return strings.ReplaceAll(string(dump), "\r\n", "\n")
}

func TestVersion1IsReadHoweverItWasSaved(t *testing.T) {
	source := newSQLite(t)
	fill(t, source, 1)
	if *update {
		require.NoError(t, os.WriteFile(sample, []byte(export(t, source)), 0o644))
	}
	dump := readSample(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(dump)
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"as written": dump, "UTF-16": wide, "no last line feed": strings.TrimSpace(dump),
		"CRLF, mark and blank lines": "\ufeff" + strings.ReplaceAll(dump, "\n", " \r\n\r\n"),
	} {
		r := newSQLite(t)
		load(t, r, saved)
		assert.Equal(t, contents(t, source), contents(t, r), name)
	}
}

func TestBadDumpsStoreNothing(t *testing.T) {
	r, dump := newSQLite(t), readSample(t)
	refused := func(bad, cause string) {
		_, err := r.Import(t.Context(), strings.NewReader(bad))
		assert.ErrorIs(t, err, scheduler.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
	refused("", "empty")
	refused("name: ops\n", "does not start as an export does")
	refused("\x1f\x8b\x08", "gzip")
	refused(strings.Replace(dump, `"version":1`, `"version":2`, 1), "version 2")
	refused(strings.Replace(dump, "Schedule", "schedule", 1), "checksum")
	refused(regexp.MustCompile(`(?m)^{"table":"runs".*\n`).ReplaceAllString(dump, ""), "should have the rows")
	refused(strings.Replace(dump, `"table":"runs"`, `"table":"ruins"`, 1), "no table")
	refused(dump+dump, "after its end")
	for cut := strings.Index(dump, "\n"); cut < len(dump)-1; cut += 61 {
		refused(dump[:cut], "cut short")
		refused(dump[:strings.LastIndex(dump[:cut+1], "\n")], "cut short")
	}
	assert.Empty(t, contents(t, r))
}
