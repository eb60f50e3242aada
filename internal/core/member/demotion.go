package member

import (
	"fmt"
	"regexp"
	"strconv"
)

// DemotionToken names the last point of a cluster that has been demoted. Whoever promotes with it loses nothing.
type DemotionToken string

// Handover is what a DemotionToken says.
type Handover struct {
	Lineage  string
	Epoch    int64
	History  HistoryID
	Revision int64
	// Proof is drawn for each token, and finds what was stored under it.
	Proof string
}

var demotionPattern = regexp.MustCompile(`^demoted\.([0-9a-f]{12})\.(\d{1,9})\.([0-9a-f]{12})\.(\d{1,18})\.([0-9a-z]{8,64})$`)

// Token undoes Handover.
func (h Handover) Token() DemotionToken {
	return DemotionToken(fmt.Sprintf("demoted.%s.%d.%s.%d.%s", h.Lineage, h.Epoch, h.History, h.Revision, h.Proof))
}

// Handover reports false for text that is no token.
func (t DemotionToken) Handover() (Handover, bool) {
	parts := demotionPattern.FindStringSubmatch(string(t))
	if parts == nil {
		return Handover{}, false
	}
	// The pattern has bounded the numbers.
	epoch, _ := strconv.ParseInt(parts[2], 10, 64)
	revision, _ := strconv.ParseInt(parts[4], 10, 64)
	return Handover{parts[1], epoch, HistoryID(parts[3]), revision, parts[5]}, true
}

// Demotion is a request to stop serving, and to hand the data over.
type Demotion struct {
	Request string `json:"request,omitempty" needs:"Sites"`
	// Stores are those that get the last changes. The first decides between a promotion and a call-off.
	Stores []StoreName `json:"stores,omitempty" needs:"Sites"`
}

// DemoteOrder has a member cut its clients, put all that it has applied on its disk, and end etcd. It takes no turn.
// With Undo, a member that was demoted at that request starts again.
type DemoteOrder struct {
	Token    Token    `json:"token,omitempty" needs:"Sites"`
	Demotion Demotion `json:"demotion,omitzero" needs:"Sites"`
	Undo     bool     `json:"undo,omitempty" needs:"Sites"`
}

// Demoted keeps a member's data from being served.
type Demoted struct {
	Demotion
	// Index is a place in raft's log that the database has reached, beyond every request that the member has answered.
	// It is zero if that is not known.
	Index uint64 `json:"index,omitempty" needs:"Sites"`
}
