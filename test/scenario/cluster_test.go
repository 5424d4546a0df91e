package scenario

import (
	"cmp"
	"context"
	"flag"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/urlstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestMain(m *testing.M) {
	// No test may depend on the host's zone being UTC.
	time.Local = trigger.Every(time.Hour).In("Asia/Shanghai").Location()
	// The tests mostly wait, so more of them can run at once than there are cores. A -parallel flag still counts.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	os.Exit(dbtest.Main(m))
}

const (
	lease = 5 * time.Second // the default
	day   = 24 * time.Hour
	// prompt is how soon, on fake time, something happens that waits for nothing but a poll.
	prompt = 400 * time.Millisecond
)

var (
	// mortal is for a node that the others are to give up on soon.
	mortal = scheduler.Timing{Lease: 2 * time.Second, CheckIn: 200 * time.Millisecond}
	// drowsy keeps days of fake time cheap.
	drowsy = scheduler.Timing{Lease: 2 * day, CheckIn: 8 * time.Hour, Poll: 8 * time.Hour}

	work = scheduler.NewKind[string]("work")
)

// cluster is a database, a client, and a ledger of the handlers that its nodes have called.
type cluster struct {
	*rig.Rig
	ledger
	t    *testing.T
	fake bool // time is fake
	// memory is the one store that everything shares, if the database is in memory.
	memory jobstore.Store
}

func newCluster(t *testing.T, db dbtest.DB) *cluster {
	t.Helper()
	return &cluster{Rig: rig.New(t, db), t: t}
}

// onEach runs a test on every engine: SQLite on fake time, and the servers on real time.
func onEach(t *testing.T, test func(*testing.T, *cluster)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		t.Parallel()
		if db.Engine != dbtest.SQLite {
			test(t, newCluster(t, db))
			return
		}
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, db)
			c.fake = true
			test(t, c)
		})
	})
}

// onServers is onEach for what SQLite lacks: row locks, connections and users.
func onServers(t *testing.T, test func(*testing.T, *cluster)) {
	t.Helper()
	t.Parallel()
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			test(t, newCluster(t, dbtest.New(t, engine)))
		})
	}
}

// simulate runs a test in memory and on fake time.
func simulate(t *testing.T, test func(*testing.T, *cluster)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, dbtest.DB{Engine: dbtest.SQLite, URL: "sqlite::memory:"})
		c.fake, c.memory = true, c.Store()
		require.NoError(t, c.memory.Migrate(t.Context()))
		c.Client = newClient(t, c.memory)
		test(t, c)
	})
}

func newClient(t *testing.T, store jobstore.Store) *scheduler.Client {
	t.Helper()
	client, err := scheduler.NewClient(store, scheduler.ClientConfig{})
	require.NoError(t, err)
	return client
}

// open opens a store that is closed when the test ends.
func open(t *testing.T, address string, options ...sqlstore.Option) jobstore.Store {
	t.Helper()
	store, err := urlstore.Open(t.Context(), address, options...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() }) // it may complain of connections that a fault has cut
	return store
}

// connect returns another process's view of the database.
func (c *cluster) connect() *faultyStore {
	if c.memory != nil {
		return &faultyStore{Store: c.memory}
	}
	return &faultyStore{Store: open(c.t, c.DB.URL, sqlstore.WithMaxConns(5))}
}

// member is a running node, and the store through which its faults come.
type member struct {
	*rig.Node
	*faultyStore
}

// start starts a node that handles the kind work with body, which may be nil.
func (c *cluster) start(config scheduler.Config, body body) member {
	c.t.Helper()
	return c.startOn(c.connect(), config, body)
}

// startOn is start on a given store. On fake time a node has the product's own timing. On real time it has
// a lease that no stall of the machine outlasts.
func (c *cluster) startOn(store *faultyStore, config scheduler.Config, body body) member {
	c.t.Helper()
	if config.Handlers == nil {
		config.Handlers = []scheduler.Handler{c.handler(work, body)}
	}
	if timing := &config.Timing; c.fake {
		timing.Poll, timing.CheckIn = cmp.Or(timing.Poll, 250*time.Millisecond), cmp.Or(timing.CheckIn, time.Second)
	} else {
		timing.Poll, timing.Lease = cmp.Or(timing.Poll, 100*time.Millisecond), cmp.Or(timing.Lease, 20*time.Second)
	}
	return member{c.StartOn(store, config), store}
}

func (m member) stop(t *testing.T) {
	t.Helper()
	require.NoError(t, m.Stop())
}

func (c *cluster) create(triggers ...scheduler.Trigger) {
	c.t.Helper()
	require.NoError(c.t, c.Triggers().Create(c.t.Context(), triggers...))
}

func (c *cluster) put(jobs ...scheduler.Job) {
	c.t.Helper()
	require.NoError(c.t, c.Jobs().Put(c.t.Context(), jobs...))
}

func (c *cluster) status(key string) scheduler.TriggerStatus {
	c.t.Helper()
	stored, err := c.Triggers().Get(c.t.Context(), key)
	require.NoError(c.t, err)
	return stored.Status
}

// outcomes returns how each attempt at a firing stands, oldest first.
func (c *cluster) outcomes(fireID string) (states []scheduler.RunState) {
	c.t.Helper()
	attempts, err := c.Runs().Attempts(c.t.Context(), fireID)
	require.NoError(c.t, err)
	for _, attempt := range attempts {
		states = append(states, attempt.State)
	}
	return states
}

func (c *cluster) misfires(filter scheduler.MisfireFilter) []scheduler.Misfire {
	c.t.Helper()
	records, err := scheduler.Collect(c.Misfires().List(c.t.Context(), filter))
	require.NoError(c.t, err)
	return records
}

// missed returns how many slots the selected misfire records stand for.
func (c *cluster) missed(filter scheduler.MisfireFilter) (count int) {
	c.t.Helper()
	for _, record := range c.misfires(filter) {
		count += int(record.Count)
	}
	return count
}

func (c *cluster) exec(statements ...string) {
	c.t.Helper()
	pool := c.DB.SQL(c.t)
	for _, statement := range statements {
		_, err := pool.ExecContext(c.t.Context(), statement)
		require.NoError(c.t, err, statement)
	}
}

// due returns a one-off that is due now.
func due(key string) scheduler.Trigger { return work.Trigger(key, "", trigger.At(time.Now())) }

// job returns a job with one trigger, which has the job's key.
func job(key string, options scheduler.JobOptions, schedule trigger.Schedule) scheduler.Job {
	return work.Job(key, "", options, scheduler.Trigger{Schedule: schedule})
}

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return at
}

func sleepUntil(at time.Time) { time.Sleep(time.Until(at)) }

// pause sleeps as a handler should.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
