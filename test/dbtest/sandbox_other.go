//go:build !unix

package dbtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// Without Unix processes there is no sandbox: tests reach running servers through their URLs.
type sandbox struct{ folder string }

func newSandbox(plan recipe) (*sandbox, error) {
	return nil, fmt.Errorf("%s counts as %w, as tests cannot start it on %s", plan.name, ErrNotInstalled, runtime.GOOS)
}

func (*sandbox) writeFile(string, string) error              { return errors.ErrUnsupported }
func (*sandbox) start([]string, *os.File) (*exec.Cmd, error) { return nil, errors.ErrUnsupported }
func (*sandbox) wait(*exec.Cmd) error                        { return errors.ErrUnsupported }
func (*sandbox) remove() error                               { return errors.ErrUnsupported }
func killFamily(*os.Process) error                           { return errors.ErrUnsupported }
