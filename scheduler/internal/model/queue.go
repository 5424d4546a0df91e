package model

import (
	"math"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/quartzite/quartzite/jobstore"
)

// Rows that wait for nothing in particular rest in these queues. No node polls them.
const (
	Paused   jobstore.Queue = 1
	Retired  jobstore.Queue = 2
	Finished jobstore.Queue = 3
	Awaiting jobstore.Queue = 4 // a fixed-delay trigger whose firing is open
	Fanned   jobstore.Queue = 5 // a firing whose shards are open
	Shelved  jobstore.Queue = 6 // a trigger that could not be used; the sweep tries it again when it is due
)

// Band is a range of queues with one purpose, so that one index scan finds all that are in use.
type Band struct{ First, Last jobstore.Queue }

const bandSize = 1 << 61

// The bands. A queue's place within its band is a hash of its name.
var (
	// Holds wait for a paused job or group.
	Holds = Band{-2 * bandSize, -bandSize - 1}
	// Lanes wait for a busy job or trigger.
	Lanes = Band{-bandSize, -1}
	// Routes are polled by the nodes that can run them.
	Routes = Band{bandSize, 2*bandSize - 1}
	// Inboxes are polled by one node each.
	Inboxes = Band{2 * bandSize, 3*bandSize - 1}
	// Owners hold each node's claimed runs.
	Owners = Band{3 * bandSize, math.MaxInt64}
)

// Has reports whether a queue lies in the band.
func (b Band) Has(queue jobstore.Queue) bool { return b.First <= queue && queue <= b.Last }

func (b Band) queue(parts ...string) jobstore.Queue {
	return b.First + jobstore.Queue(uint64(Hash(parts...))%bandSize)
}

// Route is the queue for work of a kind that needs a node with the sorted labels and, if it is
// set, in the audience.
func Route(kind string, labels []string, audience string) jobstore.Queue {
	if len(labels) == 0 && audience == "" {
		return Routes.queue(kind)
	}
	return Routes.queue(kind, audience, Key(labels...))
}

// JobLane is the lane in which a job's firings exclude each other.
func JobLane(job string) jobstore.Queue { return lane("job", job) }

// TriggerLane is the lane of one trigger's own firings, or zero if there is no trigger.
func TriggerLane(trigger string) jobstore.Queue {
	if trigger == "" {
		return 0
	}
	return lane("trigger", trigger)
}

// lane keeps a key's last two bytes out of the hash, so that keys which count up, and tend to come due
// together, are neighbours in the index of seats too.
func lane(of, key string) jobstore.Queue {
	stem := max(0, len(key)-2)
	var tail jobstore.Queue
	for _, b := range []byte(key[stem:]) {
		tail = tail<<8 | jobstore.Queue(b)
	}
	return Lanes.queue(of, key[:stem]) ^ tail
}

// JobHold is where the due triggers of a paused or retired job wait.
func JobHold(job string) jobstore.Queue { return Holds.queue("job", job) }

// GroupHold is where the due triggers of a paused group wait.
func GroupHold(prefix string) jobstore.Queue { return Holds.queue("group", prefix) }

// Inbox is where runs meant for one node wait.
func Inbox(node string) jobstore.Queue { return Inboxes.queue(node) }

// Owned is where a node's claimed runs stand.
func Owned(node string) jobstore.Queue { return Owners.queue(node) }

// separator cannot occur in a key.
const separator = "\x1f"

// Key joins parts into one entry key.
func Key(parts ...string) string { return strings.Join(parts, separator) }

// SplitKey undoes Key.
func SplitKey(key string) []string { return strings.Split(key, separator) }

// Hash is the stable hash of Key(parts...).
func Hash(parts ...string) int64 {
	joined := make([]byte, 0, 256)
	for i, part := range parts {
		if i > 0 {
			joined = append(joined, separator...)
		}
		joined = append(joined, part...)
	}
	return int64(xxhash.Sum64(joined))
}
