// Package resolve turns an EtcdCluster into what the planner and the agents work with.
// Every function expects a valid document that has its defaults.
package resolve

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// maxPrefix leaves room in a 63-character label for an ordinal and a StatefulSet's revision hash.
const maxPrefix = 40

// Prefix starts the name of everything that belongs to a cluster. It is the cluster's name where that
// can name a Service, and otherwise a shortened form with a hash that keeps it distinct.
func Prefix(name string) string {
	if len(name) <= maxPrefix && !strings.Contains(name, ".") && name[0] >= 'a' {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	stem := strings.ReplaceAll(name, ".", "-")
	if name[0] < 'a' {
		stem = "e" + stem
	}
	return strings.TrimRight(stem[:min(len(stem), maxPrefix-9)], "-") + "-" + hex.EncodeToString(sum[:4])
}

// Spec is the planner's part of the document.
func Spec(cluster *v1alpha1.EtcdCluster) plan.Spec {
	s := cluster.Spec
	spec := plan.Spec{
		Prefix:       Prefix(cluster.Name),
		Replicas:     int(*s.Replicas),
		Paused:       s.Paused != nil && *s.Paused,
		Pinned:       len(s.Placement.Zones) > 0,
		MajorityZone: member.Zone(s.Placement.MajorityZone),
		LeaderZone:   member.Zone(s.Placement.LeaderZone),
		LeaveFirst:   s.LeaveFirst,
		Backups:      backups(&s),
		Sites:        sites(&s),

		Version: s.Version, Quota: Template(cluster).Quota(),
		Defragmentation: defragmentation(s.Defragmentation), Auth: Auth(cluster), AuthOff: !unlessOff(s.Auth.Enabled), Adoption: adoptionMode(s.Adopt),
	}
	for _, zone := range s.Placement.Zones {
		spec.Zones = append(spec.Zones, member.Zone(zone))
	}
	if *s.Healing.Enabled {
		spec.HealAfter = s.Healing.After.Duration
	}
	return spec
}

// Template is the agents' part of the document.
func Template(cluster *v1alpha1.EtcdCluster) member.Template {
	s := cluster.Spec
	template := member.Template{
		Version:      s.Version,
		ClientTLS:    s.TLS.Client != v1alpha1.ClientTLSDisabled,
		AlsoPlain:    s.TLS.Client == v1alpha1.ClientTLSOptional,
		SimpleTokens: s.Auth.Tokens == v1alpha1.TokensSimple,
		RestartedAt:  s.RestartedAt,
		Backup:       backupPolicy(s.Backup),
		KeepHistory:  keepHistory(s.Compaction),
		Adoption:     adoption(s.Adopt),

		PrefixMetrics:    int(s.Etcd.PrefixMetrics),
		TolerateSlowness: s.Healing.SlowMembers == v1alpha1.SlowMembersReport,
	}
	template.SplitListeners = template.ClientTLS && s.Etcd.Listeners == v1alpha1.ListenersSplit
	if s.Etcd.Quota != nil {
		template.QuotaBytes = s.Etcd.Quota.Value()
	}
	if s.DrainDelay != nil {
		template.DrainDelay = s.DrainDelay.Duration
	}
	if len(s.Etcd.Flags) > 0 {
		template.Flags = map[string]string{}
		for name, value := range s.Etcd.Flags {
			template.Flags[name] = string(value)
		}
	}
	return template
}

func unlessOff(enabled *bool) bool { return enabled == nil || *enabled }

func adoptionMode(s *v1alpha1.Adopt) plan.AdoptionMode {
	if s == nil {
		return ""
	}
	return cmp.Or(plan.AdoptionMode(s.Mode), plan.AdoptTakeOver)
}

func adoption(s *v1alpha1.Adopt) *member.Adoption {
	if s == nil {
		return nil
	}
	return &member.Adoption{Endpoints: s.Endpoints}
}
