package pgstore

import (
	"strings"
	"sync"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
)

// place is a row's ctid in binary form.
type place [6]byte

type rowKey struct {
	number int64
	text   string
}

// places remembers where the rows are that a transaction has locked exclusively, so that it can change
// them without searching the index again. Nobody else can move such a row, and the transaction
// forgets a place whenever it may have done so itself. A nil map remembers nothing.
type places map[*dialect.Table]map[rowKey]place

// spareMaps saves growing a map for every batch.
var spareMaps = sync.Pool{New: func() any { return map[rowKey]place{} }}

// release ends the use of the places.
func (p places) release() {
	for _, known := range p {
		clear(known)
		spareMaps.Put(known)
	}
}

// watch has a locking query select ctid too, and notes it for each row.
func (p places) watch(query dialect.Query, each func(dialect.Row)) (dialect.Query, func(dialect.Row)) {
	if p == nil || query.Lock != jobstore.Wait && query.Lock != jobstore.Skip || !query.Table.Queued {
		return query, each
	}
	query.SQL = strings.Replace(query.SQL, "{columns}", "{columns}, ctid", 1)
	if p[query.Table] == nil {
		p[query.Table] = spareMaps.Get().(map[rowKey]place)
	}
	known := p[query.Table]
	return query, func(row dialect.Row) {
		each(row)
		raw := row.(*binaryRow)
		key := rowKey{text: raw.texts[0]}
		if key.text == "" {
			key.number = decodeInt(raw.values[0])
		}
		known[key] = place(raw.values[len(raw.values)-1])
	}
}

// take returns the quickest column by which to find rows that are about to change, and their values in it.
func (p places) take(table *dialect.Table, keys dialect.Vector) (column string, values any) {
	known := p[table]
	if len(known) == 0 {
		return table.Key(), keys
	}
	found := make([]place, 0, keys.Len())
	take := func(key rowKey) {
		if at, ok := known[key]; ok {
			found = append(found, at)
			delete(known, key)
		}
	}
	for _, number := range keys.Ints {
		take(rowKey{number: number})
	}
	for _, text := range keys.Texts {
		take(rowKey{text: text})
	}
	if len(found) < keys.Len() {
		return table.Key(), keys
	}
	return "ctid", found
}
