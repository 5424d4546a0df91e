package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
)

func TestEveryOperation(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		a := newAPI(newSite(t, r))
		assert.False(t, fetch[scheduler.Status](a, "GET /status", "", "").Healthy)
		node := a.startNode()
		for _, step := range []func(*testing.T, *api){useCalendarsAndTriggers, useJobs, useGroups, useRuns, useMisfiresAndLocks} {
			step(t, a)
		}
		assert.Len(t, fetch[list[scheduler.NodeInfo]](a, "GET /nodes", "", "").Items, 1)
		for _, step := range [][2]string{{"standby", "standby"}, {"resume", "running"}} {
			a.do("POST /nodes/{key}/"+step[0], node.ID(), "")
			rig.Until(t, "the node is "+step[1], func() bool {
				return string(fetch[scheduler.NodeInfo](a, "GET /nodes/{key}", node.ID(), "").State) == step[1]
			})
		}
		assert.NotEmpty(t, fetch[scheduler.Status](a, "GET /status", "", "").Failures)
		assert.Len(t, fetch[list[json.RawMessage]](a, "GET /activity?minutes=5", "", "").Items, 5)
		for _, operation := range a.operations() {
			assert.True(t, a.succeeded[operation], "%s was never seen to succeed", operation)
		}
	})
}

func useCalendarsAndTriggers(t *testing.T, a *api) {
	a.do("PUT /calendars/{key}", "days/off", `{"calendar": "weekly SAT,SUN"}`)
	assert.Equal(t, "weekly SUN,SAT", fetch[scheduler.StoredCalendar](a, "GET /calendars/{key}", "days/off", "").Calendar.String())
	assert.Len(t, fetch[list[scheduler.StoredCalendar]](a, "GET /calendars?prefix=days/", "", "").Items, 1)
	preview := a.call("GET /preview?schedule=0+9+*+*+*&zone=Europe/Berlin&calendar=days/off&after=2027-03-26T12:00:00Z&count=1", "", "")
	assert.Contains(t, preview.body, `"slots":["2027-03-29T09:00:00+02:00"]`)

	a.do("POST /triggers", "", `{"key": "t/1", "kind": "work", "schedule": "0 0 1 6 *", "calendar": "days/off", "jitter": "1s", "args": "",
		"description": "d", "start": "2020-01-01T00:00:00Z", "end": "2999-01-01T00:00:00Z", "priority": 2, "misfire": "skip", "misfire_threshold": "5m"}`)
	a.do("POST /triggers", "", `[{"key": "t/2", "kind": "work", "schedule": "0 0 1 6 *"}, {"key": "t/3", "kind": "work", "schedule": "0 0 1 6 *"}]`)
	first := fetch[list[scheduler.Trigger]](a, "GET /triggers?prefix=t/&limit=2", "", "")
	rest := fetch[list[scheduler.Trigger]](a, "GET /triggers?limit=1&after="+first.Next, "", "")
	require.Len(t, first.Items, 2)
	assert.Equal(t, "t/3", rest.Items[0].Key)
	assert.Empty(t, rest.Next)
	assert.Len(t, fetch[list[scheduler.Trigger]](a, "GET /upcoming?by=2999-01-01T00:00:00Z", "", "").Items, 3)

	edited := strings.Replace(a.call("GET /triggers/{key}", "t/1", "").body, `"priority":2`, `"priority":3`, 1)
	a.do("PUT /triggers/{key}", "t/1", edited)
	assert.EqualValues(t, 3, a.trigger("t/1").Priority)
	assert.Equal(t, 409, a.call("PUT /triggers/{key}", "t/1", edited).status, "its version is stale")
	assert.Len(t, fetch[list[time.Time]](a, "GET /triggers/{key}/preview?count=3", "t/1", "").Items, 3)

	a.do("POST /triggers/{key}/pause", "t/1", `{"reason": "audit"}`)
	assert.Equal(t, "audit", fetch[scheduler.Trigger](a, "GET /triggers/{key}", "t/1", "").Status.Pause.Reason)
	assert.Equal(t, scheduler.CausePaused, fetch[scheduler.Explanation](a, "GET /triggers/{key}/explain", "t/1", "").Cause)
	a.do("POST /triggers/{key}/resume", "t/1", `{"skip_missed": true}`)
	assert.Nil(t, a.trigger("t/1").Status.Pause)
	a.do("POST /triggers/{key}/fire", "t/1", "")
	assert.Len(t, fetch[list[string]](a, "POST /triggers/{key}/backfill", "t/2", `{"from": "2020-01-01T00:00:00Z", "to": "2021-12-31T00:00:00Z"}`).Items, 2)
	a.AwaitRuns(3, scheduler.RunSucceeded)

	assert.Contains(t, a.call("DELETE /calendars/{key}", "days/off", "").body, `"in-use"`)
	a.do("DELETE /triggers/{key}", "t/1", "")
	assert.Equal(t, 2, fetch[struct{ Deleted int }](a, "DELETE /triggers?prefix=t/", "", "").Deleted)
	a.do("DELETE /calendars/{key}", "days/off", "")
	assert.Empty(t, fetch[list[scheduler.StoredCalendar]](a, "GET /calendars", "", "").Items)
}

func useJobs(t *testing.T, a *api) {
	a.do("POST /jobs", "", `{"key": "j/1", "kind": "work", "triggers": [{"schedule": "0 0 1 6 *"}]}`)
	a.do("PUT /jobs/{key}", "j/2", `{"kind": "work", "args": "", "options": {"description": "d", "overlap": "skip", "limit": 2, "timeout": "1h",
		"max_attempts": 2, "backoff": "1s", "max_backoff": "1m", "patience": "1m", "labels": ["gpu"], "sticky": true, "after": ["j/1"], "on": "failure"}}`)
	assert.Equal(t, time.Hour, fetch[scheduler.Job](a, "GET /jobs/{key}", "j/2", "").Options.Timeout)
	a.do("POST /jobs/{key}/pause", "j/1", "")
	assert.NotNil(t, fetch[list[scheduler.Job]](a, "GET /jobs?prefix=j/", "", "").Items[0].Status.Pause)
	a.do("POST /jobs/{key}/resume", "j/1", "")
	assert.Nil(t, a.trigger("j/1").Status.Pause)
	assert.Contains(t, fetch[list[scheduler.Change]](a, "POST /diff", "", `{"name": "other", "jobs": [{"key": "new", "kind": "work"}]}`).Items,
		scheduler.Change{Subject: "job", Action: "created", Key: "new"})
	a.do("DELETE /jobs/{key}", "j/2", "")
	assert.Equal(t, 1, fetch[struct{ Deleted int }](a, "DELETE /jobs?prefix=j/", "", "").Deleted)
}

func useGroups(t *testing.T, a *api) {
	a.do("POST /groups/pause", "", `{"prefix": "g/", "reason": "audit"}`)
	assert.Equal(t, "g/", fetch[list[scheduler.Pause]](a, "GET /groups", "", "").Items[0].Key)
	a.do("POST /groups/resume", "", `{"prefix": "g/"}`)
	assert.Empty(t, fetch[list[scheduler.Pause]](a, "GET /groups", "", "").Items)
}

func useRuns(t *testing.T, a *api) {
	a.do("PUT /jobs/{key}", "r", `{"kind": "work"}`)
	fire := func(args string) string {
		return fetch[map[string]string](a, "POST /jobs/{key}/fire", "r", fmt.Sprintf(`{"args": %q}`, args))["fire_id"]
	}
	wait := func(id string) (run scheduler.RunRecord) {
		rig.Until(t, "the firing has ended", func() bool {
			run = fetch[scheduler.RunRecord](a, "GET /runs/{key}/wait", id, "")
			return run.State.IsFinal()
		})
		return run
	}
	failing := fire("disk full")
	assert.Equal(t, "disk full", wait(failing).Error)
	a.do("POST /runs/{key}/retry", failing, "")
	assert.Contains(t, wait(failing).Log, "logged disk full")
	assert.Len(t, fetch[list[scheduler.RunRecord]](a, "GET /runs/{key}", failing, "").Items, 2)

	hanging := fire("hang")
	assert.True(t, fetch[scheduler.RunRecord](a, "GET /runs/{key}/wait?seconds=1", hanging, "").State.IsOpen())
	a.do("POST /runs/{key}/cancel", hanging, "")
	assert.Equal(t, scheduler.RunCancelled, wait(hanging).State)
	hanging = fire("hang")
	a.AwaitRuns(1, scheduler.RunRunning) // one that is still waiting would be cancelled instead
	a.do("POST /runs/{key}/abandon", hanging, "")
	assert.Equal(t, scheduler.RunAbandoned, wait(hanging).State)

	const listing = "GET /runs?job=r&state=failed&state=abandoned&oldest_first=true&limit=2"
	first := fetch[list[scheduler.RunRecord]](a, listing, "", "")
	assert.Equal(t, failing, first.Items[1].FireID)
	assert.Equal(t, hanging, fetch[list[scheduler.RunRecord]](a, listing+"&after="+first.Next, "", "").Items[0].FireID)
}

func useMisfiresAndLocks(t *testing.T, a *api) {
	a.misfire("m")
	missed := fetch[list[scheduler.Misfire]](a, "GET /misfires?trigger=m&reason=changed", "", "").Items
	require.Len(t, missed, 1)
	assert.Equal(t, missed[0], fetch[scheduler.Misfire](a, "GET /misfires/{key}", missed[0].ID, ""))

	released := a.holdLock("l/1")
	a.holdLock("l/2")
	assert.Equal(t, "l/1", fetch[list[scheduler.LockInfo]](a, "GET /locks?limit=1", "", "").Next)
	assert.Equal(t, "l/2", fetch[list[scheduler.LockInfo]](a, "GET /locks?after=l/1", "", "").Items[0].Name)
	assert.Equal(t, "l/1", fetch[scheduler.LockInfo](a, "GET /locks/{key}", "l/1", "").Holder)
	a.do("POST /locks/{key}/release", "l/1", "")
	rig.Receive(t, released)
}

func TestErrorsHaveTheirStatusAndNameTheirCause(t *testing.T) {
	t.Parallel()
	a := newAPI(newSite(t, sqliteRig(t)))
	a.startNode(work.Job("x", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: yearly}))
	const valid = `{"key": "y", "kind": "work", "schedule": "@yearly"}`
	a.do("POST /triggers", "", valid)
	for _, c := range []struct {
		operation, body string
		status          int
		code, cause     string
	}{
		{"GET /calendars/{key}", "", 404, "not-found", "calendar"},
		{"POST /triggers", valid, 409, "exists", "y"},
		{"DELETE /triggers/{key}", "", 409, "declared", "app"},
		{"POST /triggers", `{"key": "z", "kind": "work", "schedule": "0 0 30 2 *"}`, 422, "never-fires", "never"},
		{"POST /triggers", `{"key": "z", "kind": "work", "schedule": "0 25 * * *"}`, 400, "invalid", "hour"},
		{"POST /triggers", `{"key": "z", "kind": "work", "shedule": "@daily"}`, 400, "invalid", "shedule"},
		{"POST /jobs", `[{"key": "z", "knd": "work"}]`, 400, "invalid", "knd"},
		{"POST /triggers", valid + valid, 400, "invalid", "more after"},
		{"POST /triggers", "", 400, "invalid", "nothing"},
		{"POST /triggers", "null", 400, "invalid", ""},
		{"PUT /triggers/{key}", valid, 400, "invalid", "the path"},
		{"PUT /calendars/{key}", "", 400, "invalid", "missing"},
		{"POST /jobs/{key}/fire", `{"args": "` + strings.Repeat("a", 1<<20) + `"}`, 413, "too-large", "limit"},
		{"DELETE /triggers?prefix=", "", 400, "invalid", "prefix"},
		{"GET /triggers?prefix=a;b", "", 400, "invalid", "semicolon"},
		{"POST /groups/pause", "", 400, "invalid", "prefix or all"},
		{"POST /triggers/{key}/pause?reason=x", "", 400, "invalid", "reason"},
		{"GET /triggers?limit=1001", "", 400, "invalid", "1000"},
		{"GET /triggers?limit=-1", "", 400, "invalid", "1000"},
		{"GET /triggers?limit=many", "", 400, "invalid", "many"},
		{"GET /runs?from=yesterday", "", 400, "invalid", "not a time"},
		{"GET /runs?state=done", "", 400, "invalid", "done"},
		{"GET /runs?after=nonsense", "", 400, "invalid", "cursor"},
		{"GET /preview?schedule=@daily+in+Asia/Tokyo&zone=Europe/Paris", "", 400, "invalid", "Asia/Tokyo"},
		{"GET /preview?schedule=CRON_TZ%3DAsia/Tokyo+@daily&zone=UTC", "", 400, "invalid", "Asia/Tokyo"},
		{"GET /preview?schedule=@daily&zone=Europe/Berlin&start=2027-03-28+02:30", "", 400, "invalid", "daylight saving"},
	} {
		got := a.call(c.operation, "x", c.body)
		var problem struct{ Code, Message string }
		require.NoError(t, json.Unmarshal([]byte(got.body), &problem), c.operation)
		assert.Equal(t, c.status, got.status, c.operation)
		assert.Equal(t, c.code, problem.Code, c.operation)
		assert.Contains(t, problem.Message, c.cause, c.operation)
	}
	assert.Contains(t, a.open("api/v1/triggers/a/b").body, "%2F")
	wrongMethod := a.open("api/v1/triggers/x/fire")
	assert.Equal(t, 405, wrongMethod.status)
	assert.Equal(t, "POST", wrongMethod.header.Get("Allow"))
	assert.Equal(t, 200, a.send(operatorToken, "POST", "api/v1/triggers/y/pause", "", "\uFEFF{\r\n}\r\n").status)
}

func TestAnyKeyWorksInTheAPI(t *testing.T) {
	t.Parallel()
	a := newAPI(newSite(t, sqliteRig(t)))
	for _, key := range awkwardKeys {
		require.NoError(t, a.Triggers().Create(t.Context(), work.Trigger(key, "", yearly)))
		assert.Equal(t, key, fetch[scheduler.Trigger](a, "GET /triggers/{key}?key="+url.QueryEscape(key), "-", "").Key)
		if !slices.Contains([]string{".", "..", "/"}, key) {
			assert.Equal(t, key, fetch[scheduler.Trigger](a, "GET /triggers/{key}", key, "").Key)
			a.do("POST /triggers/{key}/pause", key, "")
			assert.NotNil(t, a.trigger(key).Status.Pause, key)
		}
	}
}
