//go:build unix

package dbtest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// watchdogScript reads the id of the sandbox's current process, or an empty line for none. Its
// input ends when this process does, however that happens; it then ends the server and
// removes the folder.
const watchdogScript = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then kill "-$2" "-$pid"; sleep 2; fi
rm -rf -- "$1"`

// nobody is the user and group id that root lends to a server that refuses to run as root.
const nobody = 65534

// A sandbox is a temporary folder and one process at a time in it. Neither outlives this process.
type sandbox struct {
	folder   string
	user     *syscall.Credential // nil for the current user
	watchdog *exec.Cmd
	lifeline io.WriteCloser
}

func newSandbox(plan recipe) (_ *sandbox, err error) {
	s := &sandbox{}
	if s.folder, err = os.MkdirTemp("", "dbtest-"+plan.name+"-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(s.folder)
		}
	}()
	if plan.refusesRoot && os.Geteuid() == 0 {
		s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if err := s.handOver(s.folder); err != nil {
		return nil, err
	}
	s.watchdog = exec.Command("/bin/sh", "-c", watchdogScript, "dbtest-watchdog", s.folder, strconv.Itoa(int(plan.stopSignal)))
	s.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C
	if s.lifeline, err = s.watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	return s, s.watchdog.Start()
}

func (s *sandbox) handOver(path string) error {
	if s.user == nil {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (s *sandbox) writeFile(name, content string) error {
	path := filepath.Join(s.folder, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	return s.handOver(path)
}

func (s *sandbox) start(command []string, log *os.File) (*exec.Cmd, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.folder, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.folder, "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.user}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintln(s.lifeline, cmd.Process.Pid) // remove reports a dead watchdog
	return cmd, nil
}

func (s *sandbox) wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	_, _ = fmt.Fprintln(s.lifeline) // the id is free for reuse, so the watchdog must forget it
	return err
}

func (s *sandbox) remove() error {
	if err := errors.Join(s.lifeline.Close(), s.watchdog.Wait()); err != nil {
		return fmt.Errorf("remove %s: %w", s.folder, err)
	}
	return nil
}

// killFamily sends SIGKILL to a process and its children. PostgreSQL's children each have their
// own process group, so they are listed while their parent is frozen and can neither add nor reap any.
func killFamily(parent *os.Process) error {
	if err := parent.Signal(syscall.SIGSTOP); errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	children, err := exec.Command("pgrep", "-P", strconv.Itoa(parent.Pid)).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		err = nil // no children
	}
	for child := range strings.FieldsSeq(string(children)) {
		if pid, err := strconv.Atoi(child); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL) // fails only if it has just ended
		}
	}
	return errors.Join(err, parent.Kill())
}
