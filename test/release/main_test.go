package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The program is a tiny one, and the target this machine, since each real binary takes minutes to compile.
func TestRelease(t *testing.T) {
	dist, host := t.TempDir(), runtime.GOOS+"/"+runtime.GOARCH
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", fstest.MapFS{
		"go.mod":  {Data: []byte("module example.com/tiny\n")},
		"main.go": {Data: []byte("package main\n\nfunc main() {}\n")},
	}))
	assert.ErrorContains(t, release(".", dist, []string{"plan9/386"}), `"plan9/386" is not one of linux/amd64`)
	assert.ErrorContains(t, release(".", dist, []string{host}), "has no version")

	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "Start"}, {"tag", "v1.2.3"}} {
		output, err := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	stale := filepath.Join(dist, fileName("windows/arm64"))
	require.NoError(t, os.WriteFile(stale, nil, 0o644))
	require.NoError(t, release(".", dist, []string{host}))
	assert.NoFileExists(t, stale)

	path := filepath.Join(dist, fileName(host))
	info, err := buildinfo.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "v1.2.3", info.Main.Version)
	assert.Contains(t, info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})

	binary, err := os.ReadFile(path)
	require.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(dist, checksums))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256(binary), fileName(host)), string(sums))
}
