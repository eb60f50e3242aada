package catalog

import (
	"cmp"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Offer is how near one store's line comes to a point.
type Offer struct {
	// Revision is the last one on the way there that the store can restore, and zero if it has none.
	Revision int64
	epoch    int64
	// disowned is when the cluster last went back on its backups, and sign when the line was last written to.
	disowned, sign time.Time
}

// Offer judges a line.
func (c Catalog) Offer(to member.Point) (offer Offer) {
	target, err := c.Locate(to)
	if err != nil {
		return offer
	}
	_, reached, _ := c.Closest(target.Shelf, target.Revision)
	offer = Offer{Revision: reached.Revision, epoch: target.Epoch, sign: c.lastSign()}
	for _, shelf := range c {
		if shelf.Origin.Descent == member.Rollback {
			offer.disowned = shelf.Head.Began
		}
	}
	return offer
}

// Compare orders the better of two stores first. One that was down while the cluster went back has higher
// revisions, which are no longer the cluster's.
func (o Offer) Compare(other Offer) int {
	switch {
	case o.Revision == 0 || other.Revision == 0:
	case o.epoch != other.epoch:
		return cmp.Compare(other.epoch, o.epoch)
	case o.disowned.After(other.sign):
		return -1
	case other.disowned.After(o.sign):
		return 1
	}
	return cmp.Compare(other.Revision, o.Revision)
}
