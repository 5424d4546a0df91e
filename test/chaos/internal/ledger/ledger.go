// Package ledger is the fault suite's own record of what happened, kept outside the store. Each process
// appends to a file of its own, one system call an entry, so that kill -9 loses nothing that was written.
package ledger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Time is microseconds since the Unix epoch on the host's clock, which is also the database's.
type Time int64

// Now asks the system, because package time is skewed in the nodes.
func Now() Time {
	var now syscall.Timeval
	if err := syscall.Gettimeofday(&now); err != nil {
		panic(err)
	}
	return Time(now.Nano() / 1000)
}

// TimeOf converts t, and gives zero for the zero time.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMicro())
}

// Add returns the time d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub returns the duration since earlier.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t-earlier) * time.Microsecond }

// Time undoes TimeOf for a time that is not zero.
func (t Time) Time() time.Time { return time.UnixMicro(int64(t)).UTC() }

func (t Time) String() string {
	if t == 0 {
		return "-"
	}
	return t.Time().Format("15:04:05.000000")
}

// Type says what an entry records.
type Type string

// What nodes record.
const (
	Start Type = "start" // a handler, or the holder of a lock, began its work
	Stop  Type = "stop"  // it stopped working
	Write Type = "write" // it then tried a fenced write, which it began At
	Pulse Type = "pulse" // the process was awake
	Usage Type = "usage" // what the process is using
)

// What the driver records.
const (
	Fault Type = "fault" // recorded just before it strikes
	Thaw  Type = "thaw"  // the end of a freeze
	Crash Type = "crash" // a node ended in a way that nobody asked for
)

// The faults that the checker needs to know of.
const (
	Kill   = "kill"
	Freeze = "freeze"
)

// The results of work and of fenced writes.
const (
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
	Accepted  = "accepted"
	Rejected  = "rejected"
	Unknown   = "unknown"
)

// Entry is one line of a ledger.
type Entry struct {
	Type Type `json:"type"`
	At   Time `json:"at"`
	// Process is the writer, unless the entry names another.
	Process string `json:"process,omitzero"`

	// Fire is a fire id or, with Lock, the name of one holding.
	Fire     string `json:"fire,omitzero"`
	Token    int64  `json:"token,omitzero"`
	Lock     string `json:"lock,omitzero"`
	Node     string `json:"node,omitzero"`
	Slot     Time   `json:"slot,omitzero"`
	Previous Time   `json:"previous,omitzero"`
	Result   string `json:"result,omitzero"`
	Detail   string `json:"detail,omitzero"`

	Goroutines int64 `json:"goroutines,omitzero"`
	HeapBytes  int64 `json:"heap_bytes,omitzero"`
}

const extension = ".ledger"

// Writer appends to one process's ledger. It is safe for concurrent use, and a nil one records nothing.
type Writer struct{ file *os.File }

// Create starts a process's ledger in a folder.
func Create(folder, process string) (*Writer, error) {
	file, err := os.OpenFile(filepath.Join(folder, process+extension), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	return &Writer{file}, err
}

// Add records an entry, as of now unless it has a time. It panics if it cannot, since a ledger with a
// hole proves nothing.
func (w *Writer) Add(entry Entry) {
	if w == nil {
		return
	}
	if entry.At == 0 {
		entry.At = Now()
	}
	if err := json.NewEncoder(w.file).Encode(&entry); err != nil {
		panic(err)
	}
}

// Close closes the file.
func (w *Writer) Close() error { return w.file.Close() }

// Read returns the entries of every ledger in a folder, each ledger's in the order written.
func Read(folder string) ([]Entry, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*"+extension))
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		process := strings.TrimSuffix(filepath.Base(path), extension)
		whole := text[:bytes.LastIndexByte(text, '\n')+1] // a kill can tear the last line
		for line := range bytes.Lines(whole) {
			entry := Entry{Process: process}
			if err := json.Unmarshal(line, &entry); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
