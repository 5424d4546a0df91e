package check

import "slices"

// Series is evenly spaced samples of something that should stay flat.
type Series struct {
	Samples []int64
	// Noise is a change too small to count, whatever the level.
	Noise int64
}

// Medians returns the median of each sixth of the series, or nothing if it has fewer than six samples.
func (s *Series) Medians() []int64 {
	const parts = 6
	if len(s.Samples) < parts {
		return nil
	}
	medians := make([]int64, parts)
	for i := range medians {
		part := slices.Sorted(slices.Values(s.Samples[i*len(s.Samples)/parts : (i+1)*len(s.Samples)/parts]))
		medians[i] = part[len(part)/2]
	}
	return medians
}

// Grows reports whether the last sixth is more than a tenth, and more than the noise, above the second and
// third. The first is for warming up. A series too short to judge counts as growing.
func (s *Series) Grows() bool {
	medians := s.Medians()
	if medians == nil {
		return true
	}
	early := max(medians[1], medians[2])
	return medians[5] > early+max(early/10, s.Noise)
}
