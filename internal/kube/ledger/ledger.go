// Package ledger is the durable record of a cluster on Kubernetes: that it was founded, and which
// homes it has. It lives in a ConfigMap that outlives the EtcdCluster, and changes by compare-and-swap.
package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
)

const key = "ledger.json"

// Ledger is what the operator must not forget.
type Ledger struct {
	Format int `json:"format"`
	plan.Roster
	// ClientTLS is what the cluster was founded with. An EtcdCluster that takes up kept data is held to
	// the same rules as a change of spec.
	ClientTLS v1alpha1.ClientTLSMode `json:"clientTLS,omitempty"`
	// ServiceIPs has each Service's addresses, by name. A Service that is made again asks for the same
	// ones, which DNS caches still hand out.
	ServiceIPs map[string][]string `json:"serviceIPs,omitempty"`
	// Users are those who may have a Secret.
	Users []member.UserName `json:"users,omitempty"`
	// SpecNeeds are the capabilities that the spec needs. An operator that is rolled back to a release
	// without them then stops, where it would obey the spec with those fields dropped.
	SpecNeeds []member.Capability `json:"specNeeds,omitempty"`

	// unknown is set if the stored ledger is beyond this release.
	unknown error
}

// Unknown says why this release must neither rewrite the ledger nor act on it. It can still be shown.
func (l *Ledger) Unknown() error { return l.unknown }

// SetServiceIPs records a Service's addresses.
func (l *Ledger) SetServiceIPs(service string, ips []string) {
	if l.ServiceIPs == nil {
		l.ServiceIPs = map[string][]string{}
	}
	l.ServiceIPs[service] = ips
}

// Forget drops a home. Its name is never used again.
func (l *Ledger) Forget(name member.Name) {
	l.Homes = slices.DeleteFunc(l.Homes, func(home plan.Entry) bool { return home.Name == name })
	delete(l.ServiceIPs, string(name))
}

// Decode reads the ledger in a ConfigMap.
func Decode(stored *corev1.ConfigMap) (Ledger, error) {
	var ledger Ledger
	err := json.Unmarshal([]byte(stored.Data[key]), &ledger)
	switch {
	case ledger.Format > member.ExactFormat:
		return Ledger{}, fmt.Errorf("the ConfigMap %s has format %d, and this release of Quorate reads format %d; use the release that wrote it, or a later one", stored.Name, ledger.Format, member.ExactFormat)
	case err != nil || ledger.Format < 1:
		return Ledger{}, fmt.Errorf("the ConfigMap %s holds no ledger in %s; restore it, or delete it to have it rebuilt from the members' claims", stored.Name, key)
	}
	ledger.unknown = member.CheckKnown[Ledger]("the ConfigMap "+stored.Name, []byte(stored.Data[key]))
	if lacking := member.Without(ledger.SpecNeeds, member.Capabilities); len(lacking) > 0 {
		ledger.unknown = fmt.Errorf("the spec needs %v, which this release of Quorate lacks; use the later release that took it up", lacking)
	}
	return ledger, nil
}

// Encode writes the ledger into a ConfigMap, in a format that no release would strip.
func (l *Ledger) Encode(stored *corev1.ConfigMap) error {
	if l.unknown != nil {
		return l.unknown
	}
	l.Format = member.FormatFor(slices.Concat(member.Needs(l), l.SpecNeeds))
	encoded, err := json.Marshal(l)
	if err != nil {
		return fmt.Errorf("encode the ledger: %w", err)
	}
	stored.Data = map[string]string{key: string(encoded)}
	return nil
}

// Rebuild returns the ledger of a cluster that has these claims and no stored ledger. It has no founding
// record, which the planner recovers from the members' disks.
func Rebuild(claims []corev1.PersistentVolumeClaim) Ledger {
	ledger := Ledger{Format: member.FirstFormat}
	for _, claim := range claims {
		name := claim.Labels[manifest.LabelMember]
		ordinal, err := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
		if err != nil || name != claim.Name {
			continue
		}
		ledger.NextOrdinal = max(ledger.NextOrdinal, ordinal+1)
		if claim.Labels[manifest.LabelSetAside] == "" {
			ledger.Homes = append(ledger.Homes, plan.Entry{Name: member.Name(name), Claim: plan.ClaimUID(claim.UID)})
		}
	}
	slices.SortFunc(ledger.Homes, func(a, b plan.Entry) int { return a.Name.Compare(b.Name) })
	return ledger
}
