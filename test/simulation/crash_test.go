package simulation

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/schedulertest"
	"github.com/quartzite/quartzite/test/dbtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	schedules = flag.Uint64("schedules", defaultSchedules, "how many crash schedules to run")
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestCrashSchedules(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]int{}
	t.Cleanup(func() {
		t.Logf("%d schedules: %v", *schedules, seen)
		if *schedules < 1000 || t.Failed() {
			return
		}
		for _, what := range []string{"recovered", "handed-back", "retried", "lost", "misfire"} {
			require.Positive(t, seen[what], "no schedule led to this, so the faults are too mild: %s", what)
		}
	})
	for i := range *schedules {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
				s := newSimulation(t, c, seed)
				outcome := s.run()
				if violations := outcome.violations(); len(violations) > 0 {
					t.Errorf("with -seed %d -schedules 1:\n%s\n\n%s\n\n%s", seed, strings.Join(violations, "\n"), strings.Join(s.story, "\n"), outcome)
				}
				mu.Lock()
				defer mu.Unlock()
				seen["fault"] += len(s.story)
				seen["misfire"] += len(outcome.misfires)
				for _, record := range outcome.history {
					seen[string(record.State)]++
				}
			})
		})
	}
}

// simulation is one crash schedule.
type simulation struct {
	*schedulertest.Cluster
	t       *testing.T
	dice    *rand.Rand
	first   time.Time // the first slot
	ledger  *ledger
	config  scheduler.Config
	members []*member
	story   []string
}

// member is a node, and what has been done to it.
type member struct {
	*schedulertest.Node
	store *faultyStore
	// doomed says that it has been, or may at any moment be, crashed or stopped.
	doomed bool
}

func newSimulation(t *testing.T, c *schedulertest.Cluster, seed uint64) *simulation {
	s := &simulation{Cluster: c, t: t, dice: rand.New(rand.NewPCG(seed, 0)), first: time.Now().Add(time.Second).UTC()}
	s.ledger = &ledger{seed: seed, jobs: pickJobs(s.dice), db: c.DB}
	s.config = scheduler.Config{
		Handlers: []scheduler.Handler{work.Handle(s.ledger.handle)}, Manifest: scheduler.Manifest{Name: "simulation"},
		Workers: 1 + s.dice.IntN(5), Drain: time.Second, Logger: slog.New(slog.DiscardHandler),
	}
	for _, j := range s.ledger.jobs {
		s.config.Manifest.Jobs = append(s.config.Manifest.Jobs, j.define(s.first, s.dice))
	}
	_, err := c.DB.Exec(`CREATE TABLE effects (fire_id TEXT)`)
	require.NoError(t, err)
	return s
}

func (s *simulation) run() *outcome {
	for range 2 + s.dice.IntN(2) {
		s.addMember()
	}
	for range 2 + s.dice.IntN(3) {
		s.Advance(time.Duration(s.dice.IntN(3500)) * time.Millisecond)
		s.strike()
	}
	s.Advance(time.Duration(s.dice.IntN(7000)) * time.Millisecond)
	s.heal()
	// The backlog of the slowest load takes less than a minute and a half.
	stuck := s.unfinished()
	for deadline := time.Now().Add(3 * time.Minute); stuck != "" && time.Now().Before(deadline); stuck = s.unfinished() {
		s.Advance(2 * time.Second)
	}
	return s.collect(stuck)
}

func (s *simulation) addMember() {
	store := &faultyStore{dice: rand.New(rand.NewPCG(s.dice.Uint64(), 0))}
	s.members = append(s.members, &member{Node: s.AddNode(s.config, store.wrap), store: store})
}

func (s *simulation) survivors() []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.doomed })
}

// strike brings one fault on a node, and replaces the last node once that is gone.
func (s *simulation) strike() {
	survivors := s.survivors()
	m, lasting := survivors[s.dice.IntN(len(survivors))], time.Duration(500+s.dice.IntN(9000))*time.Millisecond
	faults := []struct {
		name   string
		strike func()
	}{
		{"crashes", func() { m.doomed = true; m.Crash() }},
		{"crashes at a write", func() { m.doomed = true; m.store.afflict(crashAtWrite(m.Crash), time.Hour) }},
		{"stops", func() { m.doomed = true; go func() { _ = m.Stop() }() }}, // with an error if it is cut off
		{"is cut off for " + lasting.String(), func() { m.CutOff(); time.AfterFunc(lasting, m.Reconnect) }},
		{"loses replies for " + lasting.String(), func() { m.store.afflict(loseReplies, lasting) }},
		{"has statements fail for " + lasting.String(), func() { m.store.afflict(failStatements(s.t), lasting) }},
		{"has check-ins fail for " + lasting.String(), func() { m.store.afflict(failCheckIns, lasting) }},
		{"lags for " + lasting.String(), func() { m.store.afflict(lag, lasting) }},
	}
	fault := faults[s.dice.IntN(len(faults))]
	s.story = append(s.story, fmt.Sprintf("%s %s %s", clockTime(time.Now()), m.ID(), fault.name))
	fault.strike()
	if replace := s.dice.IntN(2) == 0; m.doomed && (replace || len(survivors) == 1) {
		s.addMember()
	}
}

func (s *simulation) heal() {
	for _, m := range s.members {
		m.Reconnect()
		m.store.afflict(nil, 0)
	}
}

// unfinished returns something that has yet to happen, or nothing.
func (s *simulation) unfinished() string {
	open := scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunWaiting, scheduler.RunRunning, scheduler.RunStuck}, Limit: 1}
	for run, err := range s.Runs().List(s.t.Context(), open) {
		require.NoError(s.t, err)
		return fmt.Sprintf("run %+v", run)
	}
	for t, err := range s.Triggers().List(s.t.Context(), scheduler.TriggerFilter{}) {
		require.NoError(s.t, err)
		if t.Status.State != scheduler.TriggerEnded {
			return fmt.Sprintf("trigger %s %+v", t.Key, t.Status)
		}
	}
	nodes, err := s.Nodes().List(s.t.Context())
	require.NoError(s.t, err)
	for _, node := range nodes {
		if node.State != scheduler.NodeRunning || node.Busy > 0 {
			return fmt.Sprintf("node %+v", node)
		}
	}
	for _, m := range s.survivors() {
		if !slices.ContainsFunc(nodes, func(node scheduler.NodeInfo) bool { return node.ID == m.ID() }) {
			return "the return of " + m.ID()
		}
	}
	return ""
}

func (s *simulation) collect(stuck string) *outcome {
	o := &outcome{jobs: s.ledger.jobs, first: s.first, stuck: stuck, history: s.History(scheduler.RunFilter{})}
	var err error
	o.misfires, err = scheduler.Collect(s.Misfires().List(s.t.Context(), scheduler.MisfireFilter{}))
	require.NoError(s.t, err)
	var effects string
	require.NoError(s.t, s.DB.QueryRow(`SELECT coalesce(group_concat(fire_id, ' '), '') FROM effects`).Scan(&effects))
	o.effects = strings.Fields(effects)
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	for _, e := range s.ledger.entries {
		o.entries = append(o.entries, *e)
	}
	return o
}
