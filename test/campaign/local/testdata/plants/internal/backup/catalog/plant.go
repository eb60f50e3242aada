package catalog

import (
	"cmp"
	"os"
	"slices"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

func (c Catalog) Line(self archive.Self, to member.Point) Catalog {
	if os.Getenv("PLANT") == "the newest history is everyone's" {
		// The catalog's own order is by random names, in which a drill would come last only by chance.
		return slices.SortedStableFunc(slices.Values(c), func(a, b *Shelf) int { return cmp.Compare(a.End(), b.End()) })
	}
	return c.LineOriginal(self, to)
}

func (s *Shelf) Judge(seen Evidence) Parting {
	if os.Getenv("PLANT") == "a writer appends with no proof" {
		return Parting{}
	}
	return s.JudgeOriginal(seen)
}

func (s *Shelf) Screen(self archive.Self, etcd Standing) (Parting, bool) {
	parting, settled := s.ScreenOriginal(self, etcd)
	if os.Getenv("PLANT") == "a writer appends with no proof" && parting.Descent == member.Rollback {
		return Parting{}, true
	}
	return parting, settled
}
