package main

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

// lateness collects delays, from any goroutine.
type lateness struct {
	mu     sync.Mutex
	delays []time.Duration
}

func (l *lateness) add(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delays = append(l.delays, delay)
}

func (l *lateness) report(into figures) figures {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.Sort(l.delays)
	into["late_p50_ms"], into["late_p99_ms"] = milliseconds(l.delays[len(l.delays)/2]), milliseconds(l.delays[len(l.delays)*99/100])
	return into
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// median returns how many milliseconds a call takes.
func median(times int, call func(i int)) float64 {
	var took lateness
	for i := range times {
		start := time.Now()
		call(i)
		took.add(time.Since(start))
	}
	return took.report(figures{})["late_p50_ms"]
}

// residentMB returns the memory of the whole process, with all its nodes, or zero where Linux does not tell.
func residentMB() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	match := regexp.MustCompile(`VmRSS:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	return float64(must(strconv.Atoi(string(match[1]))) / 1000)
}
