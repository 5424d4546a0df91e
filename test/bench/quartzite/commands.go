package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/quartzite/quartzite/scheduler"
)

// commandLines run in this order. # stands for the repeat, and a word in capitals for an id.
var commandLines = []string{
	"status", // first, while no firing is waiting for a node
	"migrate status", "migrate up", "diff jobs.yaml", "import quartz-xml quartz_jobs.xml --zone UTC --key-prefix xml#/ --source xml#",
	"jobs create job/# --kind noop-0", "jobs edit job/# --timeout 1h", "jobs list --limit 100", "jobs show job/#",
	"triggers create cli/# --job job/# --cron @daily", "triggers edit cli/# --priority 1", "triggers list --limit 100", "triggers show cli/#",
	"triggers explain cli/#", "triggers pause cli/#", "triggers resume cli/#", "triggers fire cli/#", "triggers backfill cli/# --from YESTERDAY",
	"jobs explain job/#", "jobs pause job/#", "jobs resume job/#", "jobs fire job/#",
	"runs list --limit 100", "runs cancel RUN", "runs retry RUN", "runs abandon RUN", "runs show RUN",
	"triggers delete cli/#", "jobs delete job/#",
	"misfires list --limit 100", "misfires show MISFIRE",
	"nodes list", "nodes show NODE", "nodes standby NODE", "nodes resume NODE",
	"calendars put cli/# --ics closed.ics", "calendars list", "calendars show cli/#", "calendars delete cli/#",
	"locks list", "locks show cli/#", "locks release cli/#",
}

var commandFiles = map[string]string{
	"jobs.yaml":  "name: ops\njobs:\n  - {name: backup, every: 24h, command: [backup]}\n",
	"closed.ics": "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART;VALUE=DATE:20301225\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n",
	"quartz_jobs.xml": `<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0"><schedule>
		<job><name>report</name><job-class>Report</job-class></job>
		<trigger><cron><name>nightly</name><job-name>report</job-name><cron-expression>0 0 3 * * ?</cron-expression></cron></trigger>
	</schedule></job-scheduling-data>`,
}

// commands are whole runs of quartzctl, from the start of the process.
func (b *bench) commands(ctx context.Context, ctl quartzctl, s subjects) (calls []call) {
	for name, text := range commandFiles {
		check(os.WriteFile(filepath.Join(ctl.folder, name), []byte(text), 0o600))
	}
	var fill [repeats]*strings.Replacer
	for i := range fill {
		b.holdLock(ctx, fmt.Sprint("cli/", i))
		run := must(b.client.Triggers().Fire(ctx, fmt.Sprintf("future/%07d", i), scheduler.FireOptions{}))
		fill[i] = strings.NewReplacer("#", strconv.Itoa(i), "RUN", run, "NODE", s.node, "MISFIRE", s.misfire,
			"YESTERDAY", time.Now().AddDate(0, 0, -1).Format(time.RFC3339))
	}
	for _, line := range commandLines {
		calls = append(calls, call{"quartzctl " + commandName.FindString(line), func(i int) { ctl.run(ctx, fill[i].Replace(line)) }})
	}
	return calls
}

var commandName = regexp.MustCompile(`^(status|diff|\S+ \S+)`)

// dump times the export of n triggers and n history rows, and their import under another prefix.
func (b *bench) dump(ctx context.Context, n int) figures {
	b.stored, b.history = n, n
	b.storeBallast(ctx)
	ctl := b.newQuartzctl(ctx)
	defer ctl.remove()
	ctl.run(ctx, "migrate up --prefix copy_")
	return figures{
		"export_ms": median(1, func(int) { ctl.run(ctx, "export dump.jsonl") }),
		"import_ms": median(1, func(int) { ctl.run(ctx, "import dump dump.jsonl --prefix copy_") }),
	}
}

// quartzctl runs in a temporary folder.
type quartzctl struct{ binary, folder, url string }

func (b *bench) newQuartzctl(ctx context.Context) quartzctl {
	binary := filepath.Join(must(os.UserCacheDir()), "quartzite", "bench", "quartzctl")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/quartzite/quartzite/cmd/quartzctl")
	build.Stderr = os.Stderr
	check(build.Run())
	url := b.url
	if path, ok := strings.CutPrefix(url, "sqlite:"); ok {
		url = "sqlite:" + must(filepath.Abs(path))
	}
	return quartzctl{binary, must(os.MkdirTemp("", "bench-")), url}
}

func (q quartzctl) run(ctx context.Context, line string) {
	command := exec.CommandContext(ctx, q.binary, strings.Fields(line)...)
	command.Dir, command.Env = q.folder, append(os.Environ(), "QUARTZ_DB="+q.url)
	if output, err := command.CombinedOutput(); err != nil {
		q.remove()
		log.Fatalf("quartzctl %s: %v\n%s", line, err, output)
	}
}

func (q quartzctl) remove() { check(os.RemoveAll(q.folder)) }
