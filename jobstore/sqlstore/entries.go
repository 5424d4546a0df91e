package sqlstore

import (
	"context"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

type entries struct{ table[string, jobstore.Entry] }

// Ensure also locks the entries, so that none can be deleted before the transaction reads it.
func (e entries) Ensure(ctx context.Context, keys []string) error {
	var empty []jobstore.Entry
	for _, key := range ordered(keys) {
		empty = append(empty, jobstore.Entry{Key: key})
	}
	return e.insert(ctx, e.tx, empty, dialect.Keep)
}

func (e entries) List(ctx context.Context, filter jobstore.EntryFilter) ([]jobstore.Entry, error) {
	return e.list(ctx, e.tx, dialect.Query{SQL: `
		SELECT entry_key, stamp, [@values data] [@keys_only ''] FROM {table}
		WHERE true
			[AND entry_key > @after]
			[AND entry_key >= @prefix AND entry_key < @past_prefix]
			[AND stamp < @before]
		ORDER BY entry_key [LIMIT @limit]`,
		Params:  withPage(dialect.Params{"values": !filter.KeysOnly, "keys_only": filter.KeysOnly, "before": given(filter.Before)}, filter.Page),
		OnePlan: true,
	})
}
