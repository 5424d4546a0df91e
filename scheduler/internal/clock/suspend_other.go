//go:build !linux

package clock

import "time"

// suspended is known only on Linux. Elsewhere a resumed owner learns of a takeover at its next check-in.
func suspended() time.Duration { return 0 }
