package main

import (
	"fmt"
	"strings"

	"github.com/quartzite/quartzite/test/dbtest"
)

// A row is one figure of Quartzite's, alone or beside the same figure of a peer's.
type row struct {
	group    string
	name     string
	engine   dbtest.Engine
	workload string
	ours     driver
	peer     driver // zero if there is none
	field    string // of the JSON line; empty if the row uses several
	target   target // zero if the figure is only reported
}

func (r row) title() string {
	return fmt.Sprintf("%s %s %s: %s", r.group, r.engine, r.workload, r.name)
}

// isRatio tells the rows that need several runs from those that make do with one.
func (r row) isRatio() bool { return r.peer != noPeer && r.field != "" }

func (r row) turns() []turn {
	c := contest{r.engine, r.workload}
	if r.peer == noPeer {
		return []turn{{c, r.ours}}
	}
	return []turn{{c, r.ours}, {c, r.peer}}
}

// A driver is the part of a command line of ../run that differs between a row's systems.
type driver struct {
	system  string
	n       int
	flags   string // split at spaces
	ballast string // the flags of a ballast that is stored once, and copied for each run
}

func quartzite(n int) driver { return driver{system: "quartzite", n: n} }
func river(n int) driver     { return driver{system: "river", n: n} }
func quartz(n int) driver    { return driver{system: "quartz", n: n} }

func (d driver) with(flags string) driver {
	d.flags = flags
	return d
}

func (d driver) among(ballast string) driver {
	d.ballast = ballast
	return d
}

func (d driver) String() string {
	return strings.Join(strings.Fields(fmt.Sprintln(d.system, d.n, d.ballast, d.flags)), " ")
}

var (
	noPeer           driver
	quartziteDefault = driver{system: "quartzite-default", n: 200_000}
	quartzBurst      = quartz(5000)
	quartzSaturated  = quartz(2000) // raise it if Quartz keeps up
	engines          = []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL, dbtest.SQLite}
)

var sections = []section{
	{"Beside River and Quartz", "Quartzite has River's 2,000 workers a node, unless its `Config` is zero.", "Database | Measure", peerRows(), peerCells},
	{"Lateness against load", "Milliseconds at p50 / p99 on PostgreSQL, by the firings due each second.", "System", latenessRows(), loadCells},
	{"As the work grows", "On PostgreSQL, with lateness at 1,000 firings a second. The targets are 0.75x the plain burst and 50 ms.", "With", growthRows(), growthCells},
	{"Memory and fairness", "On PostgreSQL.", "Measure", boundRows(), targetCells},
	{"Features by database", "Each is on an empty database.", "Measure", featureRows(), engineCells},
	{"Calls by database", "Each call's time among 1,000 triggers and history rows → among 1,000,000. It grows if it more than doubles and\n" +
		"gains over 5 ms, which a single key or a page must not. An empty cell did not grow.", "Measure", callRows(), callCells},
}

func peerRows() (rows []row) {
	const (
		burst, capacity = "A burst of one-offs, firings/s", "Recurring capacity, firings/s"
		wake            = "From scheduling for now to the handler, "
	)
	engine := dbtest.Postgres
	add := func(name, workload string, ours, peer driver, field string, t target) {
		rows = append(rows, row{"peers", name, engine, workload, ours, peer, field, t})
	}
	add(burst, "burst", quartzite(200_000), river(200_000), "fires_per_s", ratioAtLeast(3))
	add("A burst beside Quartz, firings/s", "burst", quartzite(200_000), quartzBurst, "fires_per_s", target{})
	add("A burst with a zero `Config`, firings/s", "burst", quartziteDefault, river(200_000), "fires_per_s", ratioAtLeast(1.5))
	add("Bulk scheduling, triggers/s", "burst", quartzite(200_000), river(200_000), "scheduled_per_s", ratioAtLeast(1.5))
	add(capacity, "steady", quartzite(100_000), quartzSaturated, "fires_per_s", ratioAtLeast(60))
	add("Recurring capacity with a job for each trigger, firings/s", "steady", quartzite(100_000).with("-own-jobs"), quartzSaturated, "fires_per_s", ratioAtLeast(40))
	add("Lateness at 1,000 firings/s, p50 ms", "steady", quartzite(1000), river(1000), "late_p50_ms", atMost(1))
	add("Lateness at 1,000 firings/s, p99 ms", "steady", quartzite(1000), river(1000), "late_p99_ms", ratioAtMost(0.2))
	add(wake+"p50 ms", "wake", quartzite(100), river(100), "late_p50_ms", ratioAtMost(1))
	add(wake+"p99 ms", "wake", quartzite(100), river(100), "late_p99_ms", ratioAtMost(1))
	add("An idle node with 20 kinds, statements/s", "idle", quartzite(20), noPeer, "statements_per_s", atMost(15))
	add("An idle node with 20 kinds, % of a core", "idle", quartzite(20), noPeer, "cpu_percent", atMost(1))

	addPoll := func() { add(wake+"p99 ms", "wake", quartzite(100), noPeer, "late_p99_ms", atMost(250)) }
	engine = dbtest.MariaDB
	add(burst, "burst", quartzite(200_000), quartzBurst, "fires_per_s", ratioAtLeast(75))
	add(capacity, "steady", quartzite(100_000), quartzSaturated, "fires_per_s", ratioAtLeast(40))
	addPoll()
	engine = dbtest.MySQL
	add(burst, "burst", quartzite(200_000), quartzBurst, "fires_per_s", target{})
	add(capacity, "steady", quartzite(100_000), quartzSaturated, "fires_per_s", target{})
	addPoll()
	engine = dbtest.SQLite
	add(burst, "burst", quartzite(200_000), river(200_000), "fires_per_s", ratioAtLeast(3))
	addPoll()
	return rows
}

// latenessRows go as far as each system can. Beyond 30,000, River's jobs would be due before they were all stored.
func latenessRows() (rows []row) {
	for _, d := range []driver{
		quartzite(100), quartzite(300), quartzite(1000), quartzite(10_000), quartzite(30_000), quartzite(100_000),
		river(100), river(300), river(1000), river(10_000), river(30_000),
		quartz(100), quartz(300), quartz(1000),
	} {
		rows = append(rows, row{group: "plot", name: d.String(), engine: dbtest.Postgres, workload: "steady", ours: d})
	}
	return rows
}

const mostStored = "-stored 5000000"

// growthRows compare Quartzite with itself as the work around it grows.
func growthRows() (rows []row) {
	for _, c := range []struct {
		name, ballast, flags string
		judged               bool
	}{
		{"1,000,000 stored triggers that are not due", "-stored 1000000", "", true},
		{"5,000,000 stored triggers that are not due", mostStored, "", true},
		{"5,000,000 history rows being pruned", "-history 5000000", "-prune", true},
		{"200,000 overdue triggers that are paused", "", "-overdue paused", true},
		{"200,000 of a kind that no node handles", "", "-overdue unhandled", true},
		{"200,000 waiting on a limited job", "", "-overdue limited", true},
		{"16 nodes", "", "-nodes 16", true},
		{"200 kinds", "", "-kinds 200", true},
		{"2 ms of network delay (no target)", "", "-delay 2ms", false},
		{"Handlers of 10 ms (no target)", "", "-handler 10ms", false},
		{"Arguments of 10 KB (no target)", "", "-args 10000", false},
	} {
		varied := func(n int) driver { return quartzite(n).among(c.ballast).with(c.flags) }
		burst := row{"scale", c.name, dbtest.Postgres, "burst", varied(200_000), quartzite(200_000), "fires_per_s", target{}}
		steady := row{"scale", c.name, dbtest.Postgres, "steady", varied(1000), noPeer, "late_p99_ms", target{}}
		if c.judged {
			burst.target, steady.target = ratioAtLeast(0.75), atMost(50) // on time is within the acquire window
		}
		rows = append(rows, burst, steady)
	}
	return rows
}

func boundRows() []row {
	return []row{
		{"scale", "Three nodes among 5,000,000 stored triggers, MB resident", dbtest.Postgres, "steady", quartzite(1000).among(mostStored), noPeer, "resident_mb", atMost(100)},
		{"scale", "Another kind beside a backlog of 500,000 firings of 10 ms, p99 ms", dbtest.Postgres, "backlog", quartzite(500_000).with("-handler 10ms"), noPeer, "late_p99_ms", atMost(260)},
	}
}

func featureRows() (rows []row) {
	for _, engine := range engines {
		add := func(name, workload string, n int, field string) {
			name = strings.Replace(name, "#", number(float64(n)), 1)
			rows = append(rows, row{"features", name, engine, workload, quartzite(n), noPeer, field, target{}})
		}
		add("A firing of # shards, ms", "shards", 1000, "firing_ms")
		add("# firings of a job that allows 10 at once, firings/s", "limited", 100_000, "fires_per_s")
		add("One lock and one client, turns/s", "locks", 800, "uncontended_per_s")
		add("One lock and eight clients, turns/s", "locks", 800, "contended_per_s")
		for _, n := range []int{100, 10_000} {
			add("Starting with a manifest of # jobs, ms", "manifest", n, "first_start_ms")
			add("Restarting with a manifest of # jobs, ms", "manifest", n, "restart_ms")
		}
		for _, n := range []int{10_000, 1_000_000} {
			add("A misfire scan of # triggers, triggers/s", "scan", n, "scanned_per_s")
		}
		for _, n := range []int{1000, 50_000} {
			add("`export` of # triggers and as many history rows, ms", "dump", n, "export_ms")
			add("`import dump` of # triggers and as many history rows, ms", "dump", n, "import_ms")
		}
	}
	return rows
}

func callRows() (rows []row) {
	for _, engine := range engines {
		rows = append(rows, row{group: "calls", name: "all", engine: engine, workload: "calls", ours: quartzite(1_000_000), peer: quartzite(1000)})
	}
	return rows
}
