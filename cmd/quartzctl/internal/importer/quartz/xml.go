package quartz

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
)

const defaultPriority = 5

var (
	jobElements     = []string{"name", "group", "description", "job-class", "volatility", "durability", "recover", "job-data-map"}
	triggerElements = []string{
		"name", "group", "description", "job-name", "job-group", "priority", "calendar-name", "volatility", "job-data-map",
		"start-time", "start-time-seconds-in-future", "end-time", "misfire-instruction",
	}
)

type xmlReader struct {
	Options
	*Definitions
	exclusive []string
}

// ReadXML reads a quartz_jobs.xml. The file does not show @DisallowConcurrentExecution, so exclusive names the job classes
// that have it. A fault in one job or trigger is left for [Definitions.Plan] to report.
func ReadXML(file io.Reader, exclusive []string, options Options) (*Definitions, error) {
	root, err := parseXML(file)
	if err != nil {
		return nil, err
	}
	if root.name != "job-scheduling-data" {
		return nil, root.errorf("the root element is <%s>, not Quartz 2's <job-scheduling-data>", root.name)
	}
	x := &xmlReader{Options: options, Definitions: &Definitions{stateless: true}, exclusive: exclusive}
	for _, part := range root.children {
		switch part.name {
		case "processing-directives":
		case "pre-processing-commands":
			for _, command := range part.children {
				x.note("command", fmt.Sprintf("line %d", command.line), "<"+command.name+"> is not applied: an import deletes only what it brought itself")
			}
		case "schedule":
			err = x.readSchedule(part)
		default:
			err = part.unexpectedIn(root)
		}
		if err != nil {
			return nil, err
		}
	}
	x.noteOverlap()
	return x.Definitions, nil
}

func (x *xmlReader) note(subject scheduler.Subject, key, reason string) {
	x.findings = append(x.findings, scheduler.Adopted{Subject: subject, Key: key, Outcome: Note, Reason: reason})
}

func (x *xmlReader) noteOverlap() {
	classes := map[string]bool{}
	for _, j := range x.jobs {
		if !classes[j.class] && !j.exclusive && j.class != "" {
			x.note("class", j.class, "its jobs may overlap, as by default in Quartz; if it has @DisallowConcurrentExecution, name it with --no-overlap")
		}
		classes[j.class] = true
	}
	for _, class := range x.exclusive {
		if !classes[class] {
			x.note("class", class, "--no-overlap names it, but no job has it")
		}
	}
}

func (x *xmlReader) readSchedule(schedule *element) error {
	for _, item := range schedule.children {
		switch item.name {
		case "job":
			x.jobs = append(x.jobs, x.readJob(item))
		case "trigger":
			if len(item.children) == 0 {
				return item.errorf("<trigger> is empty")
			}
			for _, typed := range item.children {
				x.triggers = append(x.triggers, x.readTrigger(typed))
			}
		default:
			return item.unexpectedIn(schedule)
		}
	}
	return nil
}

func (f *fields) key(prefix string) key {
	return key{cmp.Or(f.text(prefix+"group"), "DEFAULT"), f.required(prefix + "name")}
}

func (f *fields) data() data {
	d := data{values: map[string]json.RawMessage{}}
	dataMap := cmp.Or(f.child("job-data-map"), &element{})
	for _, entry := range dataMap.children {
		if entry.name != "entry" {
			return data{err: entry.unexpectedIn(dataMap)}
		}
		pair := fieldsOf(entry, "key", "value")
		value := json.RawMessage("null") // as Quartz reads an empty value
		if text := pair.text("value"); text != "" {
			value = jsonText(text)
		}
		if d.values[pair.required("key")] = value; pair.err != nil {
			return data{err: pair.err}
		}
	}
	return d
}

func (x *xmlReader) readJob(e *element) job {
	f := fieldsOf(e, jobElements...)
	j := job{
		key: f.key(""), description: f.text("description"), class: f.required("job-class"),
		durable: f.flag("durability"), wantsRecovery: f.flag("recover"), data: f.data(),
	}
	j.exclusive, j.err = slices.Contains(x.exclusive, j.class), f.err
	return j
}

func (x *xmlReader) readTrigger(e *element) quartzTrigger {
	t := quartzTrigger{state: "WAITING"}
	var f *fields
	with := func(own ...string) *fields { return fieldsOf(e, slices.Concat(triggerElements, own)...) }
	switch e.name {
	case "simple":
		f, t.kind = with("repeat-count", "repeat-interval"), simpleType
		t.repeats, t.interval = f.number("repeat-count", 0), f.number("repeat-interval", 0)
	case "cron":
		f, t.kind = with("cron-expression", "time-zone"), cronType
		t.cron, t.zone = f.required("cron-expression"), f.text("time-zone")
	case "calendar-interval", "date-interval":
		f, t.kind = with("repeat-interval", "repeat-interval-unit"), intervalType
		t.interval, t.unit = f.number("repeat-interval", 0), strings.ToUpper(f.required("repeat-interval-unit"))
	default:
		f = with()
		f.err = e.errorf("<%s> is not a type of trigger: want <simple>, <cron> or <calendar-interval>", e.name)
	}
	t.key, t.job, t.description, t.calendar, t.data = f.key(""), f.key("job-"), f.text("description"), f.text("calendar-name"), f.data()
	if t.priority = f.number("priority", defaultPriority); t.priority != int64(int32(t.priority)) {
		f.fail("priority", errors.New("it is out of range"))
	}
	if t.start, t.end = x.instant(f, "start-time"), x.instant(f, "end-time"); t.start.IsZero() {
		delay, err := times(f.number("start-time-seconds-in-future", 0), time.Second)
		f.fail("start-time-seconds-in-future", err)
		if t.start = x.Now.Add(delay); t.kind != cronType {
			x.note("trigger", x.keyOf(t.key), "Quartz starts it anew whenever it loads the file; here it starts once, counted from the cut-over")
		}
	}
	if text := f.text("misfire-instruction"); text != "" {
		policy, _ := misfire.Parse(text) // an error gives a policy that is not one of Quartz's
		if t.misfire = int64(slices.Index(t.policies(), policy) - 1); t.misfire < -1 {
			f.fail("misfire-instruction", fmt.Errorf("%.80q is not an instruction for this type of trigger", text))
		}
	}
	t.err = f.err
	return t
}

// instant reads an xs:dateTime, which without an offset is in the JVM's zone.
func (x *xmlReader) instant(f *fields, name string) time.Time {
	text := strings.ToUpper(f.text(name))
	at, err := time.Parse(time.RFC3339, text)
	if text == "" || err == nil {
		return at
	}
	zone, zoneErr := LoadZone("", x.Zone)
	if at, err = time.ParseInLocation("2006-01-02T15:04:05", text, cmp.Or(zone, time.UTC)); err != nil {
		zoneErr = fmt.Errorf("%.40q is not a time such as 2027-03-01T09:00:00Z", text)
	}
	f.fail(name, zoneErr)
	return at
}
