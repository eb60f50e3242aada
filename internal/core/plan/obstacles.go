package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// Obstacle is one reason why a cluster cannot be adopted, and its fix.
type Obstacle string

// ObstacleList prints as numbered sentences.
type ObstacleList []Obstacle

func (l ObstacleList) String() string {
	sentences := make([]string, len(l))
	for i, obstacle := range l {
		sentences[i] = fmt.Sprintf("(%d) %s", i+1, obstacle)
	}
	return strings.Join(sentences, " ")
}

func (l *ObstacleList) add(format string, args ...any) {
	if obstacle := Obstacle(fmt.Sprintf(format+".", args...)); !slices.Contains(*l, obstacle) {
		*l = append(*l, obstacle)
	}
}

// Obstacles lists all that would stop an adoption, from what was seen at each endpoint by the agent at
// the given address.
func Obstacles(want Spec, rotation member.Rotation, seen []member.Report, from member.Address) ObstacleList {
	var list ObstacleList
	var answered []*member.Report
	for i, r := range seen {
		if r.ID == 0 {
			list.add("%s; check spec.adopt.endpoints and spec.adopt.credentials", r.Detail)
			continue
		}
		answered = append(answered, &seen[i])
		list.checkMember(want, &r, answered[0])
	}
	members := quorum.Membership(answered)
	for _, peer := range members {
		if !slices.ContainsFunc(answered, func(r *member.Report) bool { return r.ID == peer.ID }) && len(answered) == len(seen) {
			list.add("no endpoint leads to the member %s (%s); list the client URL of every member", peer.ID, peer.URLs()[0])
		}
		list.checkPeer(peer, members[0], rotation, from)
	}
	for _, difference := range Compare(want, seen).Differences {
		if difference.Harms {
			list.add("%s, which the spec does not mention; give %s either value", difference, difference.Field())
		}
	}
	if len(list) == 0 && !slices.ContainsFunc(answered, (*member.Report).Leads) {
		list.add("it has no leader")
	}
	return list
}

func (l *ObstacleList) checkMember(want Spec, r, other *member.Report) {
	if r.ClusterID != other.ClusterID {
		l.add("the endpoints lead to two clusters, %s and %s; list those of one", other.ClusterID, r.ClusterID)
	}
	if !r.Healthy() {
		l.add("the member %s is %s (%s); repair it first", r.ID, r.State, r.Detail)
	}
	if runs := parseRelease(r.Version); runs.Minor == 0 {
		l.add("it runs etcd %s; upgrade it to 3.5.11 or later first", r.Version)
	} else if runs.Minor != parseRelease(want.Version).Minor {
		l.add("it runs etcd %s; set spec.version to a 3.%d release, and change it after the adoption", r.Version, runs.Minor)
	}
	if len(r.Alarms) > 0 {
		l.add("it has the alarm %s; repair and disarm it first", strings.Join(r.Alarms, " and "))
	}
	if nearlyFull(r.DBSize, want.Quota) {
		l.add("its database of %s would fill the quota; raise spec.etcd.quota", member.Size(r.DBSize))
	}
}

func (l *ObstacleList) checkPeer(peer, other member.Peer, rotation member.Rotation, from member.Address) {
	if peer.Learner {
		l.add("it has the learner %s, and etcd allows only one; promote or remove it", peer.ID)
	}
	switch {
	case peer.Plain() != other.Plain():
		l.add("some of its peers use TLS and some do not; make them alike")
	case !peer.Plain() && !rotation.OldPeerCA:
		l.add("its peers use TLS, and trust no certificate of Quorate's; add their CA to the credentials as peer-ca.crt and peer-ca.key")
	}
	if address, err := member.AddressOfPeer(peer.PeerURL); err == nil && loopback(address.Host) && !loopback(from.Host) {
		l.add("the peer URL %s cannot be reached from other machines; change it with `etcdctl member update`", peer.URLs()[0])
	}
}

func loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
