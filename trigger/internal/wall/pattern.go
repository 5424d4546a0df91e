package wall

// Pattern is a set of wall times. Zone.Next and Zone.Count turn it into instants by one daylight-saving rule:
//
//   - A pattern that matches in every hour fires whenever the clocks match: never in a gap, in both passes of an overlap.
//   - Any other fires once, at the end of a gap, for all its times in that gap, and only in an overlap's first pass.
type Pattern interface {
	// Next returns the first match from lo to hi inclusive, or None.
	Next(lo, hi int64) int64
	// Count returns the number of matches from lo to hi inclusive.
	Count(lo, hi int64) int64
	// EveryHour reports whether the pattern matches in all 24 hours.
	EveryHour() bool
}

// firstWall returns the earliest wall time that fires at or after an instant of the period.
func (p Period) firstWall(instant int64, everyHour bool) int64 {
	switch {
	case everyHour:
		return instant + p.Offset
	case instant == p.Start:
		return p.Start + p.Before
	}
	return max(instant+p.Offset, p.Start+p.Before)
}

// Next returns the first instant from lo to hi inclusive at which a pattern fires, or None.
func (z *Zone) Next(pattern Pattern, lo, hi int64) int64 {
	if z == nil {
		return pattern.Next(lo, hi)
	}
	for lo <= hi {
		period := z.At(lo)
		match := pattern.Next(period.firstWall(lo, pattern.EveryHour()), hi+maxShift)
		switch {
		case match < period.End+period.Offset:
			if instant := max(match-period.Offset, period.Start); instant <= hi {
				return instant
			}
			return None
		case period.End-lo < maxShift:
			lo = period.End // the clocks may go back to before the time searched from
		default:
			lo = max(period.End, match-maxShift)
		}
	}
	return None
}

// Count returns the number of instants from lo to hi inclusive at which a pattern fires.
func (z *Zone) Count(pattern Pattern, lo, hi int64) int64 {
	var count int64
	for lo <= hi {
		period := z.At(lo)
		from := period.firstWall(lo, pattern.EveryHour())
		if afterGap := lo + period.Offset; from < afterGap {
			if pattern.Next(from, afterGap) != None {
				count++
			}
			from = afterGap + 1
		}
		if to := min(hi, period.End-1) + period.Offset; from <= to {
			count += pattern.Count(from, to)
		}
		lo = period.End
	}
	return count
}
