package dashboard_test

import (
	"context"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

// found returns the first group of each match in a page, as the browser would read it.
func found(pattern, page string) (texts []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		texts = append(texts, html.UnescapeString(match[1]))
	}
	return texts
}

func TestEveryLinkLeadsToAPageWithoutStoredMarkup(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		s := newSite(t, r)
		s.populate()
		shown := map[string]bool{}
		for seen, queue := map[string]bool{}, []string{""}; len(queue) > 0; queue = queue[1:] {
			page := s.open(queue[0])
			require.Equal(t, 200, page.status, "%s: %s", queue[0], page.body)
			assert.NotContains(t, page.body, "<b id=", queue[0])
			assert.NotContains(t, page.body, "ZgotmplZ", queue[0])
			if strings.Contains(html.UnescapeString(page.body), markup) {
				shown[strings.TrimPrefix(page.url.Path, mount+"/")] = true
			}
			assert.NotContains(t, s.send(viewerToken, http.MethodGet, queue[0], "", "").body, `action="do"`, "a viewer has no buttons")
			for _, link := range found(`(?:href|src)="([^"#]+)"`, page.body) {
				target, err := page.url.Parse(link)
				require.NoError(t, err)
				address, inside := strings.CutPrefix(target.String(), s.base)
				require.True(t, inside, "%s leads out of the mount", link)
				if !seen[address] {
					seen[address], queue = true, append(queue, address)
				}
			}
		}
		for _, name := range []string{"", "timeline", "triggers", "trigger", "editor", "jobs", "job", "runs", "run", "misfires", "calendars", "nodes"} {
			assert.True(t, shown[name], "no page %q showed the stored text", name)
		}
	})
}

func TestAnyKeyWorksInLinksAndForms(t *testing.T) {
	t.Parallel()
	s := newSite(t, sqliteRig(t))
	for _, key := range awkwardKeys {
		require.NoError(t, s.Triggers().Create(t.Context(), work.Trigger(key, "", yearly)))
	}
	var headings []string
	for _, link := range found(`href="(trigger\?[^"]+)"`, s.open("triggers").body) {
		page := s.open(link).body
		key, back := found(`name="key" value="([^"]*)"`, page)[0], found(`name="back" value="([^"]*)"`, page)[0]
		after := s.post("do", url.Values{"action": {"triggers pause"}, "key": {key}, "back": {back}})
		assert.Contains(t, after.body, "The trigger is paused.")
		headings = append(headings, found(`<h1[^>]*>(.*)</h1>`, after.body)...)
	}
	assert.ElementsMatch(t, awkwardKeys, headings)
}

func TestPagesShowTrouble(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, sqliteRig(t)), t.Context()
	require.NoError(t, s.Triggers().Create(ctx, work.Trigger("corrupt", "", yearly),
		scheduler.NewKind[int]("unhandled").Trigger("overdue", 0, trigger.At(time.Now().Add(-time.Hour)))))
	_, err := s.DB.SQL(t).ExecContext(ctx, "UPDATE quartz_triggers SET schedule = 'nonsense' WHERE kind = 'work'")
	require.NoError(t, err)
	overview := s.open("").body
	assert.Contains(t, overview, "unhealthy")
	assert.Contains(t, overview, `The oldest overdue is <a class="key" href="trigger?key=overdue">`)
	assert.Contains(t, s.open("triggers").body, `badge bad">broken`)
	assert.Contains(t, s.open("trigger?key=corrupt").body, "has 1 field")
	assert.Equal(t, 404, s.open("trigger?key=unheard-of").status)

	form := url.Values{"key": {"corrupt"}, "kind": {"work"}, "schedule": {"@yearly"}, "save": {"true"}}
	form["version"] = found(`name="version" value="(\d+)"`, s.open("editor?key=corrupt").body)
	assert.Contains(t, s.post("editor", form).body, `badge good">active`, "the editor repairs it")

	s.Start(scheduler.Config{Labels: []string{"gpu"}, Handlers: []scheduler.Handler{
		work.Handle(func(context.Context, *scheduler.Run[string]) error { panic("out of range") }),
	}})
	require.NoError(t, s.Jobs().Create(ctx, work.Job("sharded", "", scheduler.JobOptions{Shards: 2, MaxAttempts: 1, Labels: []string{"gpu"}, Sticky: true})))
	assert.Contains(t, s.open("job?key=sharded").body, "<dt>Shards</dt><dd>2</dd>")
	assert.Contains(t, s.open("nodes").body, "Labels: gpu")
	firing, err := s.Jobs().Fire(ctx, "sharded", scheduler.FireOptions{})
	require.NoError(t, err)
	for _, run := range s.AwaitRuns(3, scheduler.RunFailed) {
		page := s.open("run?id=" + run.FireID).body
		assert.Equal(t, []string{firing}, found(`value="runs retry"><input type="hidden" name="key" value="(\w+)"`, page), "shards are retried together")
		assert.Equal(t, run.FireID != firing, strings.Contains(page, "<dt>Stack</dt>"))
	}
}

func TestPagingKeepsTheFilter(t *testing.T) {
	t.Parallel()
	s := newSite(t, sqliteRig(t))
	triggers := []scheduler.Trigger{work.Trigger("z", "", yearly)}
	for i := range 100 {
		triggers = append(triggers, work.Trigger("a&b/"+strconv.Itoa(100+i), "", yearly))
	}
	require.NoError(t, s.Triggers().Create(t.Context(), triggers...))
	for start, wantPages := range map[string]int{"triggers?prefix=a%26b&kind=&state=": 2, "timeline?prefix=a%26b": 5} {
		keys, pages := map[string]bool{}, 0
		for next := []string{start}; len(next) > 0; pages++ {
			page := s.open(strings.TrimPrefix(next[0], "./")).body
			for _, key := range found(`href="trigger\?[^"]+">([^<]+)<`, page) {
				keys[key] = true
			}
			next = found(`rel="next" href="([^"]+)"`, page)
		}
		assert.Len(t, keys, 100, start)
		assert.Equal(t, wantPages, pages, start)
	}
}

// applyFix presses the button beside a trigger's explanation, and returns the command that was shown.
func (s *site) applyFix(address string) string {
	s.t.Helper()
	fix := regexp.MustCompile(`(?s)<div class="fix">.*?</section>`).FindString(s.open(address).body)
	form := url.Values{}
	for _, field := range regexp.MustCompile(`name="(action|key|back|from|to)" value="([^"]*)"`).FindAllStringSubmatch(fix, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	after := s.post("do", form)
	require.Equal(s.t, 200, after.status, "%s\n%s", fix, after.body)
	return found(`<code>(.*)</code>`, fix)[0]
}

func TestAnExplanationsButtonDoesWhatItsCommandSays(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, sqliteRig(t)), t.Context()
	s.startNode()
	require.NoError(t, s.Jobs().Create(ctx, work.Job("g/a b", "oops", scheduler.JobOptions{}, scheduler.Trigger{Schedule: yearly})))
	const page = "trigger?key=g/a+b"
	for command, pause := range map[string]func() ([]scheduler.RunRecord, error){
		"triggers resume 'g/a b'":    func() ([]scheduler.RunRecord, error) { return s.Triggers().Pause(ctx, "g/a b", "") },
		"jobs resume 'g/a b'":        func() ([]scheduler.RunRecord, error) { return s.Jobs().Pause(ctx, "g/a b", "") },
		"triggers resume --group g/": func() ([]scheduler.RunRecord, error) { return s.Groups().Pause(ctx, "g/", "") },
		"triggers resume --all":      func() ([]scheduler.RunRecord, error) { return s.Groups().Pause(ctx, "", "") },
	} {
		_, err := pause()
		require.NoError(t, err)
		assert.Equal(t, "quartzctl "+command, s.applyFix(page))
		assert.Nil(t, s.trigger("g/a b").Status.Pause, command)
	}

	require.NoError(t, s.Triggers().Create(ctx, work.Trigger("--all", "", yearly)))
	_, err := s.Triggers().Pause(ctx, "--all", "")
	require.NoError(t, err)
	s.applyFix("trigger?key=--all")
	assert.Nil(t, s.trigger("--all").Status.Pause)

	require.NoError(t, s.Triggers().Create(ctx, work.Trigger("once", "oops", trigger.At(time.Now()))))
	failed := s.AwaitRuns(1, scheduler.RunFailed)[0]
	assert.Equal(t, "quartzctl runs retry "+failed.FireID, s.applyFix("trigger?key=once"))
	s.AwaitRuns(2, scheduler.RunFailed)

	require.NoError(t, s.Triggers().Create(ctx, scheduler.NewKind[int]("unhandled").Trigger("fast", 0, trigger.Cron("* * * * * ?"))))
	slot := s.trigger("fast").Status.Next
	_, err = s.Triggers().Pause(ctx, "fast", "")
	require.NoError(t, err)
	rig.Until(t, "a slot has passed", func() bool { return time.Since(slot) > time.Second })
	require.Equal(t, 200, s.post("do", url.Values{"action": {"triggers resume"}, "key": {"fast"}, "skip": {"true"}}).status)
	assert.Contains(t, s.applyFix(found(`href="(trigger\?key=fast&amp;at=[^"]+)"`, s.open("misfires").body)[0]), "triggers backfill fast --from")
	assert.NotEmpty(t, s.ListRuns(scheduler.RunFilter{Trigger: "fast"}))
}

func TestButtons(t *testing.T) {
	t.Parallel()
	s := newSite(t, sqliteRig(t))
	node := s.startNode()
	require.NoError(t, s.Jobs().Create(t.Context(), work.Job("j", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: yearly})))
	press := func(action, key string, fields ...string) reply {
		form := url.Values{"action": {action}, "key": {key}, "back": {"jobs"}}
		if len(fields) > 0 {
			form.Set(fields[0], fields[1])
		}
		return s.post("do", form)
	}
	for stop, want := range map[string]scheduler.RunState{"runs cancel": scheduler.RunCancelled, "runs abandon": scheduler.RunAbandoned} {
		id := press("jobs fire", "j", "args", `"hang"`).url.Query().Get("id")
		s.AwaitRuns(1, scheduler.RunRunning)
		assert.Contains(t, s.open("run?id="+id).body, `value="`+stop+`"`)
		press(stop, id)
		assert.Equal(t, id, s.AwaitRuns(1, want)[0].FireID)
	}
	press("jobs pause", "j", "reason", "audit")
	assert.Equal(t, "audit", s.trigger("j").Status.Pause.Reason)
	for _, step := range [][2]string{{"nodes standby", "nodes resume"}, {"nodes resume", "nodes standby"}} {
		press(step[0], node.ID())
		rig.Until(t, "the other button shows", func() bool { return strings.Contains(s.open("nodes").body, step[1]) })
	}
	released := s.holdLock("l")
	press("locks release", "l")
	rig.Receive(t, released)

	refused := press("triggers fire", "j", "args", "{")
	assert.Equal(t, 400, refused.status)
	assert.Contains(t, refused.body, `href="./jobs">Go back`)
	assert.Equal(t, 400, press("groups pause", "").status)
	assert.Equal(t, 400, press("jobs explode", "j").status)
	assert.Contains(t, press("triggers delete", "j").body, "No triggers here")
	assert.Contains(t, press("jobs delete", "j").body, "No jobs here")
}

func TestEditorRefusalsKeepWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := newSite(t, sqliteRig(t))
	s.startNode(work.Job("declared", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: yearly}))
	valid := url.Values{"key": {" new "}, "kind": {"work"}, "schedule": {" @Yearly "}, "description": {"typed\r\nwith care"}, "jitter": {"1M 30s"}, "save": {"true"}}
	for cause, change := range map[string]url.Values{
		"hour": {"schedule": {"0 25 * * *"}}, "never fires": {"schedule": {"0 0 30 2 *"}}, "Mars": {"zone": {"Mars/Olympus"}},
		"not a time": {"start": {"soon"}}, "jitter": {"jitter": {"5"}}, "priority": {"priority": {"3000000000"}}, "JSON": {"args": {"{"}},
		"misfire policy": {"misfire": {"maybe"}}, "nowhere": {"calendar": {"nowhere"}},
		"manifest": {"key": {"declared"}, "version": {strconv.FormatInt(s.trigger("declared").Version, 10)}},
	} {
		form := maps.Clone(valid)
		maps.Copy(form, change)
		page := s.post("editor", form)
		assert.Equal(t, 4, page.status/100, cause)
		assert.Contains(t, strings.Join(found(`Not saved\. ([^<]*)`, page.body), ""), cause)
		assert.Contains(t, page.body, "with care")
	}
	assert.NotContains(t, s.open("editor?key=declared").body, `name="save"`)

	assert.Contains(t, s.post("editor", valid).body, "The trigger is saved.")
	assert.Equal(t, "typed\nwith care", s.trigger("new").Description)
	assert.Equal(t, 90*time.Second, s.trigger("new").Jitter)
	assert.Equal(t, 409, s.post("editor", valid).status, "a new trigger replaces none")
	valid["key"], valid["version"] = []string{"new"}, []string{"99"}
	assert.Equal(t, 409, s.post("editor", valid).status, "its version is stale")
}

func TestTimelineSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, sqliteRig(t))
	require.NoError(t, s.Triggers().Create(t.Context(),
		work.Trigger("dense", "", trigger.Every(time.Second)), work.Trigger("noon", "", trigger.At(time.Now().Add(12*time.Hour)))))
	for i := range 30 { // these are due sooner, and must not crowd it out
		require.NoError(t, s.Triggers().Create(t.Context(), work.Trigger(strconv.Itoa(i), "", trigger.At(time.Now().Add(-time.Minute)))))
	}
	assert.Contains(t, s.open("timeline").body, "Later slots are not drawn")
	positions := found(`<rect class="coming" x="([\d.]+)%"`, s.open("timeline?span=24h&prefix=noon").body)
	require.Len(t, positions, 1)
	x, err := strconv.ParseFloat(positions[0], 64)
	require.NoError(t, err)
	assert.InDelta(t, 75, x, 0.5)
}

func TestTheEditorsExamplesAreValid(t *testing.T) {
	t.Parallel()
	s := newSite(t, sqliteRig(t))
	examples := found(`class="chip" value="([^"]+)"`, s.open("editor").body)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.Contains(t, s.open("preview?schedule="+url.QueryEscape(example)).body, "<li><time", example)
	}
}
