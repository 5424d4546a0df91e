package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quartzite/quartzite/scheduler"
)

// inheritedEnvironment is the node's environment without its own secrets, and without the facts of any
// run that started the node.
func inheritedEnvironment() []string {
	withheld := []string{"QUARTZ_TOKEN", "QUARTZ_READ_TOKEN"}
	if !strings.HasPrefix(os.Getenv("QUARTZ_DB"), "sqlite:") {
		withheld = append(withheld, "QUARTZ_DB")
	}
	for _, fact := range facts(&scheduler.RunInfo{}) {
		withheld = append(withheld, "QUARTZ_"+fact.name)
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, strings.ToUpper(name))
	})
}

// environment may hold a name twice, of which package exec takes the last.
func (c *command) environment(run *scheduler.RunInfo) []string {
	env := slices.Clone(c.inherited)
	if c.dir != "" {
		if dir, err := filepath.Abs(c.dir); err == nil {
			env = append(env, "PWD="+dir)
		}
	}
	for _, name := range c.job.PassEnv {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range c.job.Env {
		env = append(env, name+"="+value)
	}
	for _, fact := range facts(run) {
		if fact.value != "" {
			env = append(env, "QUARTZ_"+fact.name+"="+fact.value)
		}
	}
	return env
}
