//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// wallOffset is set only in a program made by buildSkewable.
var wallOffset interface{ Store(seconds int64) }

// skewClock moves the wall clock that all Go code in this process sees, to the true time plus skew. Like
// a step of the system's clock, that leaves the monotonic clock alone.
func skewClock(skew time.Duration) {
	if wallOffset != nil {
		wallOffset.Store(int64(skew / time.Second))
	}
}

// buildSkewable builds this program again, with an offset added to time.Now. Go reads the clock without
// the C library, and Linux has no namespace for the wall clock, so it cannot be skewed from outside.
func buildSkewable(ctx context.Context, folder string) (program string, err error) {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return "", err
	}
	timePackage := filepath.Join(string(bytes.TrimSpace(root)), "src", "time")
	source, err := os.ReadFile(filepath.Join(timePackage, "time.go"))
	if err != nil {
		return "", err
	}
	const reading = "\tsec, nsec, mono := runtimeNow()"
	if bytes.Count(source, []byte(reading)) != 1 {
		return "", errors.New("time.Now has changed in this release of Go")
	}
	files := map[string][]byte{
		"time.go":   bytes.Replace(source, []byte(reading), []byte(reading+"; sec += WallOffset.Load()"), 1),
		"offset.go": []byte("package time\n\nimport \"sync/atomic\"\n\nvar WallOffset atomic.Int64\n"),
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for name := range files {
		overlay.Replace[filepath.Join(timePackage, name)] = filepath.Join(folder, name)
	}
	if files["overlay.json"], err = json.Marshal(overlay); err != nil {
		return "", err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), text, 0o600); err != nil {
			return "", err
		}
	}
	program = filepath.Join(folder, "node")
	build := exec.CommandContext(ctx, "go", "build", "-tags", "wallclock", "-overlay", filepath.Join(folder, "overlay.json"),
		"-o", program, "github.com/quartzite/quartzite/test/chaos")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return program, nil
}
