// Package words holds the pieces of English that descriptions share.
package words

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// List joins items as "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Map returns the name of each value.
func Map[T any](values []T, name func(T) string) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = name(v)
	}
	return names
}

// Members lists the set bits in rising order.
func Members(set uint64) []int {
	var members []int
	for ; set != 0; set &= set - 1 {
		members = append(members, bits.TrailingZeros64(set))
	}
	return members
}

// Set names the set bits, with runs of three or more as "a to c".
func Set(set uint64, name func(int) string) string {
	var items []string
	for set != 0 {
		first := bits.TrailingZeros64(set)
		run := bits.TrailingZeros64(^(set >> first))
		if run >= 3 {
			items = append(items, name(first)+" to "+name(first+run-1))
		} else {
			items, run = append(items, name(first)), 1
		}
		set &^= (1<<run - 1) << first
	}
	return List(items)
}

// Numbered gives "day 1" or "days 1 to 7 and 15".
func Numbered(noun string, set uint64) string {
	if bits.OnesCount64(set) > 1 {
		noun += "s"
	}
	return noun + " " + Set(set, strconv.Itoa)
}

// Weekdays names a set in which bit 0 is Sunday, starting the week on Monday.
func Weekdays(set uint64) string {
	if set&1 != 0 && (set&0b110 != 0b110 || set&0b1000000 != 0) {
		set = set&^1 | 1<<7
	}
	return Set(set, func(d int) string { return time.Weekday(d % 7).String() })
}

// Months names a set in which bit 1 is January.
func Months(set uint64) string {
	return Set(set, func(m int) string { return time.Month(m).String() })
}

// Count gives "1 day" or "2 days".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Every gives "every day" or "every 2 days".
func Every(n int64, noun string) string {
	if n == 1 {
		return "every " + noun
	}
	return "every " + Count(n, noun)
}

// Ordinal gives "first" or "12th", and "last" or "second to last" for a negative n.
func Ordinal(n int) string {
	switch {
	case n == -1:
		return "last"
	case n < 0:
		return Ordinal(-n) + " to last"
	case n >= 1 && n <= 5:
		return [...]string{"first", "second", "third", "fourth", "fifth"}[n-1]
	case n%10 >= 1 && n%10 <= 3 && n%100/10 != 1:
		return strconv.Itoa(n) + [...]string{"st", "nd", "rd"}[n%10-1]
	}
	return strconv.Itoa(n) + "th"
}

// Duration gives "1 hour and 30 minutes".
func Duration(d time.Duration) string {
	units := []struct {
		size time.Duration
		noun string
	}{
		{time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"},
		{time.Millisecond, "millisecond"}, {time.Microsecond, "microsecond"},
	}
	var parts []string
	for _, unit := range units {
		if n := d / unit.size; n > 0 {
			parts = append(parts, Count(int64(n), unit.noun))
		}
		d %= unit.size
	}
	return List(parts)
}

// Phrase joins the parts that are not empty with spaces.
func Phrase(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
