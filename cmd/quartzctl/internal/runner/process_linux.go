package runner

import "syscall"

// commandAttributes has the kernel kill the command itself, for a node that dies before it has told its reaper.
func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// ownProgram holds even after a deploy has replaced the file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }
