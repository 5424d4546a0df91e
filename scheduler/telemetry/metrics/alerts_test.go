package metrics_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/telemetry/metrics"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
)

const (
	rulesFile     = "../../../docs/alerts.yaml"
	ruleTestsFile = "testdata/alerts_test.yaml"
	manualFile    = "../../../docs/telemetry.md"
)

func promtool(t *testing.T, input io.Reader, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "promtool", args...)
	if command.Err != nil && os.Getenv("CI") != "true" {
		t.Skip("promtool is not installed")
	}
	command.Stdin = input
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// matches returns the first group of every match, of which there must be some.
func matches(t *testing.T, pattern, text string) (groups []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	require.NotEmpty(t, groups, pattern)
	return groups
}

// exposition returns /metrics of a node to which everything has happened.
func exposition(t *testing.T) string {
	t.Helper()
	r, recorder := rig.New(t, dbtest.New(t, dbtest.SQLite)), metrics.NewRecorder()
	config := declare(handlers, work.Job("report", "", scheduler.JobOptions{}))
	config.Listeners = []scheduler.Listener{recorder.Listen}
	node := r.StartOn(recorder.Store(r.Store()), config)
	fire(t, r.Client, "report", scheduler.FireOptions{})
	recorder.Listen(scheduler.Misfired{Added: 1, Misfire: scheduler.Misfire{Kind: "work", Reason: scheduler.MisfireLate}})
	recorder.Listen(scheduler.LoopFailed{Loop: "acquire", Err: errors.New("boom")})
	await(t, recorder, `quartz_run_duration_seconds_count{kind="work"}`, 1)

	handler, body := recorder.Handler(node.Node, r.Client), ""
	rig.Until(t, "the database has been read", func() bool {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		require.Equal(t, http.StatusOK, response.Code)
		body = response.Body.String()
		return len(regexp.MustCompile(`(?m)^quartz_cluster_read_ok.* 1$`).FindAllString(body, -1)) == 2
	})
	return body
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	assert.Subset(t, matches(t, `alertname: (\w+)\n\s+exp_alerts`, read(t, ruleTestsFile)), matches(t, `alert: (\w+)`, read(t, rulesFile)),
		"every rule has a test in which it fires")
	promtool(t, nil, "check", "rules", "--lint-fatal", rulesFile)
	promtool(t, nil, "test", "rules", ruleTestsFile)
}

func TestRulesAndManualNameRealMetrics(t *testing.T) {
	t.Parallel()
	const name = `(quartz_\w+)`
	body, rules, manual := exposition(t), read(t, rulesFile), read(t, manualFile)
	assert.Subset(t, matches(t, `(?m)^`+name, body), matches(t, name, rules))
	assert.ElementsMatch(t, matches(t, `# TYPE `+name, body), matches(t, "(?m)^\\| `"+name, manual))
	assert.ElementsMatch(t, matches(t, `alert: (\w+)`, rules), matches(t, "(?m)^\\| `(Quartz\\w+)", manual))
	for _, selector := range matches(t, `(quartz_\w+\{\w+="[^"]+")`, rules) {
		assert.Contains(t, body, selector)
	}
	promtool(t, strings.NewReader(body), "check", "metrics")
}

func TestHandlerNeedsNeitherNodeNorClient(t *testing.T) {
	t.Parallel()
	assert.HTTPBodyContains(t, metrics.NewRecorder().Handler(nil, nil).ServeHTTP, http.MethodGet, "/metrics", nil, "quartz_lock_wait_seconds_count 0")
}
