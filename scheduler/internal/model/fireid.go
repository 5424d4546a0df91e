package model

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/quartzite/quartzite/jobstore"
)

// FireID identifies a firing. The slot comes first so that the history's index grows at one end.
type FireID struct {
	Slot jobstore.Instant
	ID   int64
}

// FireIDOf returns an open run's fire id.
func FireIDOf(run *jobstore.Run) FireID { return FireID{run.Slot, run.ID} }

// String returns 32 hexadecimal digits.
func (f FireID) String() string {
	var raw [16]byte
	var text [32]byte
	binary.BigEndian.PutUint64(raw[:8], uint64(f.Slot))
	binary.BigEndian.PutUint64(raw[8:], uint64(f.ID))
	hex.Encode(text[:], raw[:])
	return string(text[:])
}

// ParseFireID undoes FireID.String.
func ParseFireID(text string) (FireID, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != 16 {
		return FireID{}, fmt.Errorf("%w: fire id %.80q is not 32 hexadecimal digits", ErrInvalid, text)
	}
	return FireID{jobstore.Instant(binary.BigEndian.Uint64(raw)), int64(binary.BigEndian.Uint64(raw[8:]))}, nil
}

// NewSource returns a random origin of firings: a trigger's incarnation, or a request's id.
func NewSource() int64 { return rand.Int64() }

// SlotID returns the run id of a source's firing for a slot. It adds the source, so that triggers
// stored together, whose incarnations are consecutive, stay neighbours in the indexes.
func SlotID(source int64, slot jobstore.Instant) int64 {
	const stride = 1<<20 + 7 // more than any such run of incarnations, and odd, so that no two slots meet
	return source + int64(slot)*stride
}

// DeriveID returns the id that some numbers determine.
func DeriveID(parts ...int64) int64 {
	raw := make([]byte, 0, 32)
	for _, part := range parts {
		raw = binary.BigEndian.AppendUint64(raw, uint64(part))
	}
	return int64(xxhash.Sum64(raw))
}

// PartIDs returns the run ids of a firing's first n shards.
func PartIDs(parent int64, n int) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = DeriveID(parent, int64(i))
	}
	return ids
}
