package verify

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/bulkshred/bulkshred/internal/reference"
)

// sampleText bounds the XML that a sample stands for, and so its memory.
const sampleText = 32 << 20

// sampler keeps the units that draw the lowest lots. A lot depends only on the seed and on
// the unit's id, so the sample does not depend on the order in which sources are read.
type sampler struct {
	size int
	seed uint64

	mu     sync.Mutex
	units  []sampled
	text   int64
	cutoff atomic.Uint64 // a unit with this lot was turned away
}

type sampled struct {
	reference.PackedUnit
	document string
	lot      uint64
}

func newSampler(size int, seed uint64) *sampler {
	s := &sampler{size: size, seed: seed}
	s.cutoff.Store(math.MaxUint64)
	return s
}

func (s *sampler) lot(id int64) uint64 {
	var digits [20]byte
	return xxh3.HashSeed(strconv.AppendInt(digits[:0], id, 10), s.seed)
}

// mayTake is false only for a unit that offer will turn away.
func (s *sampler) mayTake(id int64) bool { return s.lot(id) < s.cutoff.Load() }

func (s *sampler) offer(document string, idBase int64, unit reference.PackedUnit) {
	lot := s.lot(idBase + unit.Offset)
	if lot >= s.cutoff.Load() || len(unit.Rows) == 0 {
		return
	}
	unit.Rows = slices.Clone(unit.Rows)
	for i := range unit.Rows {
		unit.Rows[i].Values = slices.Clone(unit.Rows[i].Values)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if lot >= s.cutoff.Load() { // it may have fallen meanwhile
		return
	}
	s.units = append(s.units, sampled{unit, document, lot})
	if s.text += weight(unit); len(s.units)/2 > s.size || s.text > 2*sampleText {
		s.trim()
	}
}

// weight leaves out an element of the envelope, whose row holds little of its text.
func weight(unit reference.PackedUnit) int64 {
	if !unit.Record {
		return 0
	}
	return unit.Length
}

func (s *sampler) trim() {
	slices.SortFunc(s.units, func(a, b sampled) int { return cmp.Compare(a.lot, b.lot) })
	s.text = 0
	for i, u := range s.units {
		if i == s.size || i > 0 && s.text+weight(u.PackedUnit) > sampleText {
			s.cutoff.Store(u.lot)
			s.units = slices.Delete(s.units, i, len(s.units))
			return
		}
		s.text += weight(u.PackedUnit)
	}
}

func (s *sampler) chosen() []sampled {
	s.trim()
	return s.units
}
