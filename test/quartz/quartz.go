// Package quartz runs Java's Quartz, as Debian packages it, for the tests of the importers.
//
// The tests are skipped without a JDK and the packages that .ci/run lists, unless CI is true.
package quartz

import (
	"bufio"
	"cmp"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
)

// Zone is the JVM's default zone.
const Zone = "America/New_York"

//go:embed *.java
var sources embed.FS

var jars = []string{"quartz2", "slf4j-api", "slf4j-nop", "HikariCP", "postgresql", "mariadb-java-client"}

// Config sets up a scheduler.
type Config struct {
	// URL is its database. Without one it keeps everything in memory.
	URL string
	// Prefix is QRTZ_ by default, and Name "main".
	Prefix, Name string
	// Shared says that the tables exist already.
	Shared                bool
	Properties, Clustered bool
}

// Scheduler is a JVM with one Quartz scheduler, which is not started. See Driver.java for its commands.
type Scheduler struct {
	// Kill ends the JVM at once, and returns when all its output has been read. The end of the test calls it too.
	Kill func()

	t        testing.TB
	commands io.Writer
	answers  chan string

	mutex sync.Mutex
	fired map[string][]time.Time
}

// compile is shared by a process's tests. The classes are kept in memory, so that each test can own its folder.
var compile = sync.OnceValues(func() (fs.FS, error) {
	dir, err := os.MkdirTemp("", "quartz")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, sources); err != nil {
		return nil, err
	}
	javac := exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-cp", classPath("."), "-d", ".", "Driver.java", "DatatypeConverter.java")
	javac.Dir = dir
	if output, err := javac.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w\n%s", err, output)
	}
	classes, built := fstest.MapFS{}, os.DirFS(dir)
	return classes, fs.WalkDir(built, ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".class") {
			classes[path] = &fstest.MapFile{}
			classes[path].Data, err = fs.ReadFile(built, path)
		}
		return err
	})
})

func jarPath(name string) string { return "/usr/share/java/" + name + ".jar" }

func classPath(dir string) string {
	for _, jar := range jars {
		dir += ":" + jarPath(jar)
	}
	return dir
}

func needJava(t testing.TB) {
	t.Helper()
	_, err := exec.LookPath("javac")
	for _, jar := range jars {
		_, missing := os.Stat(jarPath(jar))
		err = cmp.Or(err, missing)
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("Java's Quartz is not installed: %v", err)
	}
	require.NoError(t, err)
}

// Start starts the JVM, and waits until Quartz's tables exist.
func Start(t testing.TB, config Config) *Scheduler {
	t.Helper()
	needJava(t)
	classes, err := compile()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, classes))
	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath(dir), "-Duser.timezone="+Zone,
		"-Dprefix="+cmp.Or(config.Prefix, "QRTZ_"), "-Dscheduler="+cmp.Or(config.Name, "main"), fmt.Sprint("-Dcreate=", !config.Shared),
		fmt.Sprint("-Dproperties=", config.Properties), fmt.Sprint("-Dclustered=", config.Clustered), "Driver")
	java.Env, java.Stderr = append(os.Environ(), "QUARTZ_URL="+config.URL), t.Output()
	s := &Scheduler{t: t, answers: make(chan string), fired: map[string][]time.Time{}}
	s.commands, err = java.StdinPipe()
	require.NoError(t, err)
	output, err := java.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, java.Start())
	go s.listen(output)
	s.Kill = sync.OnceFunc(func() {
		_ = java.Process.Kill() // it may have failed already, which Do reports
		for range s.answers {   // unblocks listen
		}
		_ = java.Wait()
	})
	t.Cleanup(s.Kill)
	s.Do("ping")
	return s
}

func (s *Scheduler) listen(output io.Reader) {
	defer close(s.answers)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		firing, ok := strings.CutPrefix(lines.Text(), "fired\t")
		if !ok {
			s.answers <- lines.Text()
			continue
		}
		key, slots := parseTimes(firing)
		s.mutex.Lock()
		s.fired[key] = append(s.fired[key], slots...)
		s.mutex.Unlock()
	}
}

func parseTimes(line string) (key string, times []time.Time) {
	fields := strings.Split(line, "\t")
	for _, field := range fields[1:] {
		millis, _ := strconv.ParseInt(field, 10, 64) // a wrong one compares unequal
		times = append(times, time.UnixMilli(millis).UTC())
	}
	return fields[0], times
}

// Do runs a command and returns its answer.
func (s *Scheduler) Do(command string) (answer []string) {
	s.t.Helper()
	_, err := fmt.Fprintln(s.commands, command)
	require.NoError(s.t, err)
	for line := range s.answers {
		if line == "ok" {
			return answer
		}
		answer = append(answer, line)
	}
	require.FailNow(s.t, "Quartz has ended", "on %q", command)
	return nil
}

// Times returns, by key, the next ten fire times that Quartz has for each trigger.
func (s *Scheduler) Times() map[string][]time.Time {
	s.t.Helper()
	all := map[string][]time.Time{}
	for _, line := range s.Do("times") {
		key, times := parseTimes(line)
		all[key] = times
	}
	return all
}

// Fired returns the slots of a trigger whose jobs Quartz has started.
func (s *Scheduler) Fired(key string) []time.Time {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return append([]time.Time(nil), s.fired[key]...)
}
