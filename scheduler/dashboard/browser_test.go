package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

type (
	browser struct {
		*site
		ctx context.Context
	}
	step = chromedp.Action[chromedp.Void]
	css  = chromedp.CSS
)

// newBrowser starts headless Chromium. The test fails if a page's script throws or breaks the content policy.
func newBrowser(t *testing.T, s *site) *browser {
	t.Helper()
	var path string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "Chromium is not on PATH")
		t.Skip("Chromium is not on PATH")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(rig.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	b := &browser{s, ctx}
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil {
				return
			}
			assert.False(t, message.IsException() || message.Source == "security", "%v", message)
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-done
	})
	return b
}

func (b *browser) do(t *testing.T, steps ...step) {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	require.NoError(t, chromedp.Do(ctx, steps...))
}

// follow takes steps that load another page, and waits for it.
func (b *browser) follow(t *testing.T, steps ...step) {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, steps...)
	require.NoError(t, err)
}

func (b *browser) visit(t *testing.T, address string) {
	t.Helper()
	b.do(t, chromedp.Navigate(b.base+address))
}

func (b *browser) eval(t *testing.T, expression string) string {
	t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(t, err)
	return text
}

func (b *browser) await(t *testing.T, selector, text string) {
	t.Helper()
	rig.Until(t, fmt.Sprintf("%s shows %q", selector, text), func() bool {
		return strings.Contains(b.eval(t, fmt.Sprintf("document.querySelector(%q)?.textContent", selector)), text)
	})
}

func TestInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, newSite(t, sqliteRig(t)))
	fireID := b.populate()

	b.visit(t, "jobs")
	b.follow(t, chromedp.SendKeys(css("[name=token]"), viewerToken+kb.Enter))
	b.await(t, "h1", "Jobs")
	b.await(t, ".session", "read-only")
	b.follow(t, chromedp.Click(css(".session form button")))
	b.await(t, "h1", "Sign in")
	b.visit(t, "?token="+operatorToken)
	require.Equal(t, b.base, b.eval(t, "location.href"))
	require.Empty(t, b.eval(t, "document.cookie"))

	t.Run("pages fit a phone and show stored markup as text", func(t *testing.T) {
		long := strings.Repeat("k", 200)
		require.NoError(t, b.Triggers().Create(t.Context(), scheduler.NewKind[string](long).Trigger(long, long, yearly)))
		b.do(t, chromedp.EmulateViewport(360, 740))
		defer b.do(t, chromedp.EmulateViewport(1280, 900))
		key := "?key=" + url.QueryEscape(markup)
		for _, page := range []string{
			"", "timeline", "triggers", "trigger" + key, "trigger?key=" + long, "editor" + key, "jobs", "job" + key, "runs", "run?id=" + fireID, "misfires", "calendars", "nodes",
		} {
			b.visit(t, page)
			assert.Equal(t, "true", b.eval(t, "document.documentElement.scrollWidth <= innerWidth"), "%q is too wide", page)
			assert.Equal(t, "null", b.eval(t, "document.getElementById('stored')"), page)
		}
	})

	t.Run("the theme follows the system", func(t *testing.T) {
		backgrounds := map[string]bool{}
		for _, theme := range []string{"dark", "light"} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
			})
			require.NoError(t, err)
			b.visit(t, "jobs")
			backgrounds[b.eval(t, "getComputedStyle(document.body).backgroundColor")] = true
		}
		assert.Len(t, backgrounds, 2)
	})

	t.Run("the editor previews as one types, and creates", func(t *testing.T) {
		b.visit(t, "editor")
		b.do(t, chromedp.Click(css(`.examples [value="0 30 2 L * ?"]`)))
		b.await(t, "#description", "last day")
		b.do(t, chromedp.SendKeys(css("[name=zone]"), "Asia/Tok"))
		b.await(t, "#description.bad", "Asia/Tok")
		b.do(t, chromedp.SendKeys(css("[name=zone]"), "yo"))
		b.await(t, "#slots", "02:30:00 JST")
		b.follow(t, chromedp.SendKeys(css("[name=kind]"), "work"), chromedp.SendKeys(css("[name=key]"), "made/here #1"+kb.Enter))
		assert.Equal(t, "0 30 2 L * ? in Asia/Tokyo", b.trigger("made/here #1").Schedule.String())
	})

	t.Run("saving an untouched form changes nothing", func(t *testing.T) {
		for i, schedule := range []trigger.Schedule{
			trigger.Every(90 * time.Minute).In("Europe/Berlin").Repeat(5),
			trigger.RRule("DTSTART;TZID=America/Chicago:20270301T090000\nRRULE:FREQ=WEEKLY;BYDAY=MO"),
			trigger.At(time.Date(2099, 11, 1, 0, 0, 0, 1000, time.UTC)).In("Asia/Tokyo"),
		} {
			key := fmt.Sprint("kept/", i)
			require.NoError(t, b.Triggers().Create(t.Context(), scheduler.Trigger{
				Key: key, Job: "declared", Schedule: schedule, Args: json.RawMessage(`{"n":12345678901234567890,"s":"<\n>"}`), Description: "\ntwo\nlines",
				Start: time.Date(2099, 10, 25, 1, 30, 0, 5000, time.UTC), Calendar: markup, Jitter: time.Second, Priority: -3,
				Misfire: misfire.FireLast(3).Within(time.Hour), MisfireThreshold: time.Minute / 2,
			}))
			before := b.trigger(key)
			b.visit(t, "editor?key="+key)
			b.follow(t, chromedp.Click(css("[name=save]")))
			b.await(t, ".toast", "saved")
			assert.Equal(t, before, b.trigger(key))
		}
	})

	t.Run("the keyboard alone pauses", func(t *testing.T) {
		b.visit(t, "trigger?key=declared")
		for presses := 0; b.eval(t, "document.activeElement.textContent") != "Pause"; presses++ {
			require.Less(t, presses, 20, "the button is out of reach")
			b.do(t, chromedp.KeyEvent(kb.Tab))
		}
		b.follow(t, chromedp.KeyEvent(kb.Enter+kb.Tab+"audit"+kb.Enter))
		b.await(t, ".explanation", "audit")
	})

	t.Run("a page refreshes, but not under someone's typing", func(t *testing.T) {
		b.visit(t, "triggers?prefix=late")
		require.NoError(t, b.Triggers().Create(t.Context(), work.Trigger("latecomer", "", yearly)))
		b.await(t, "main", "latecomer")
		b.do(t, chromedp.SendKeys(css("[name=kind]"), "half-typ"))
		b.await(t, "#live", "Held")
		assert.Equal(t, "half-typ", b.eval(t, "document.querySelector('[name=kind]').value"))
	})
}
