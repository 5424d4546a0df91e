//go:build unix && !linux

package runner

import (
	"os"
	"syscall"
)

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func ownProgram() (string, error) { return os.Executable() }
