package plan

import (
	"quorate.dev/quorate/internal/core/member"
)

// ClusterRecord says that a cluster exists, and how far its changes have come. It is first stored before any
// grant, and is never founded again. Each change makes a new value, so copies may share it.
type ClusterRecord struct {
	Token    member.Token `json:"token"`
	Founders []Founder    `json:"founders,omitempty"`
	// ClusterID is added once the cluster has had a leader.
	ClusterID member.ID `json:"clusterID,omitempty"`
	// Old are the members that the cluster had when it was adopted. It then has no founders.
	Old      []member.ID `json:"old,omitempty"`
	Progress Progress    `json:"course,omitzero"`
	// Epoch and Restores change with a restore or a recovery, which replaces the whole record.
	Epoch    member.Epoch `json:"epoch,omitzero"`
	Restores Restores     `json:"restores,omitzero"`
	Site     Site         `json:"site,omitzero" needs:"Sites"`
}

// Founder is one of the disks that may found the cluster.
type Founder struct {
	Name    member.Name   `json:"name"`
	Disk    member.DiskID `json:"disk"`
	PeerURL string        `json:"peerURL"`
}
