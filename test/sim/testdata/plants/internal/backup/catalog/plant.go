package catalog

import (
	"os"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

var planted = os.Getenv("PLANT")

func (c Catalog) Line(self archive.Self, to member.Point) Catalog {
	if planted == "the newest history is everyone's" {
		return c
	}
	return c.LineOriginal(self, to)
}

func (c Catalog) Expired(self archive.Self, policy member.Backup, now time.Time) []string {
	if planted == "a copy expires its source" && self.Origin.Parent != "" {
		self.Origin.Ends = append(self.Origin.Ends, self.Origin.Parent)
	}
	return c.ExpiredOriginal(self, policy, now)
}

func (s *Shelf) Judge(seen Evidence) Parting {
	if planted == "a writer appends with no proof" {
		return Parting{}
	}
	return s.JudgeOriginal(seen)
}

func (c Catalog) Newer(from *Shelf, point member.Point) Catalog {
	if planted == "founding beside newer backups" {
		return nil
	}
	return c.NewerOriginal(from, point)
}

func (c Catalog) Spent(request string) bool {
	return planted != "a founding request that is never spent" && c.SpentOriginal(request)
}

func (s *Shelf) TooFarBehind(after int64, etcd Standing) bool {
	return planted != "any backlog is read" && s.TooFarBehindOriginal(after, etcd)
}

func (c Claims) Allow(site member.HistoryID, aim member.Aim, now time.Time) error {
	if planted == "every claim is allowed" {
		return nil
	}
	return c.AllowOriginal(site, aim, now)
}
