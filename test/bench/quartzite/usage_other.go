//go:build !unix

package main

import (
	"log"
	"time"
)

func cpuTime() time.Duration {
	log.Fatal("CPU time is measured only on Unix")
	return 0
}
