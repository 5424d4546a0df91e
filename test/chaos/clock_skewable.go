//go:build unix && wallclock

package main

import "time"

func init() { wallOffset = &time.WallOffset }
