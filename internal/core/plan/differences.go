package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/release"
)

// Setting is the name of one of etcd's flags, or one of those below.
type Setting string

// The settings that are fields of the spec.
const (
	SettingQuota      Setting = "quota"
	SettingCompaction Setting = "compaction"
	SettingClientTLS  Setting = "client TLS"
)

// vital has etcd's default for each flag whose fall turns requests away, or has new members lose an old leader.
var vital = map[Setting]int64{"max-txn-ops": 128, "max-request-bytes": 1536 << 10, "heartbeat-interval": 100, "election-timeout": 1000}

// Difference is one setting that the members of an adopted cluster have, and the new ones would not.
type Difference struct {
	Setting Setting
	// Old is as a spec would say it. New is empty for the default.
	Old, New string
	// Harms is set if a limit would fall, and the spec does not say so.
	Harms bool
}

func (d Difference) String() string {
	return fmt.Sprintf("%s goes from %s to %s", d.Setting, d.Old, cmp.Or(d.New, "the default"))
}

// Field is where a spec sets it.
func (d Difference) Field() string {
	fields := map[Setting]string{SettingQuota: "spec.etcd.quota", SettingCompaction: "spec.compaction.enabled", SettingClientTLS: "spec.tls.client"}
	return cmp.Or(fields[d.Setting], "spec.etcd.flags["+string(d.Setting)+"]")
}

// Comparison is a spec beside the settings of the members that it is to adopt.
type Comparison struct {
	Differences []Difference
	// Partial is set if there may be more, which the old members do not show.
	Partial bool
	// Pending is set if no member's settings are known yet, and some are being read.
	Pending bool
}

// PartialAdvice goes with a comparison that is partial.
const PartialAdvice = "Settings in the old members' environment or configuration file cannot be read, but for the quota, max-txn-ops and max-request-bytes; " +
	"copy the others to spec.etcd.flags, heartbeat-interval and election-timeout above all"

// Compare takes the greater of two numbers where the old members differ among themselves.
func Compare(want Spec, old []member.Report) (c Comparison) {
	var had member.OldSettings
	had.Flags = map[string]string{}
	read, reading := false, false
	for _, r := range old {
		if r.Settings == nil || r.Settings.Pending {
			reading = reading || r.Settings != nil
			continue
		}
		read, c.Partial = true, c.Partial || r.Settings.Partial
		had.QuotaBytes, had.Plaintext = max(had.QuotaBytes, r.Settings.QuotaBytes), had.Plaintext || r.Settings.Plaintext
		for name, value := range r.Settings.Flags {
			if earlier, seen := had.Flags[name]; !seen || number(value) > number(earlier) {
				had.Flags[name] = value
			}
		}
	}
	if !read {
		return Comparison{Pending: reading}
	}
	runs := want.Runs
	if had.QuotaBytes > 0 && had.QuotaBytes != runs.Quota() {
		c.add(Difference{SettingQuota, quantity(had.QuotaBytes), quantity(runs.Quota()), runs.QuotaBytes == 0 && had.QuotaBytes > runs.Quota()})
	}
	c.compareFlags(had.Flags, runs)
	if _, compacts := had.Flags["auto-compaction-retention"]; !compacts && !c.Partial && runs.KeepHistory > 0 {
		c.add(Difference{Setting: SettingCompaction, Old: "off", New: "keeping " + runs.KeepHistory.String()})
	}
	if had.Plaintext && runs.OnlyTLS() {
		c.add(Difference{Setting: SettingClientTLS, Old: "Disabled", New: "Mutual"})
	}
	return c
}

func (c *Comparison) add(difference Difference) { c.Differences = append(c.Differences, difference) }

// compareFlags spells both sides for the spec's release.
func (c *Comparison) compareFlags(old map[string]string, runs member.Template) {
	version := parseRelease(runs.Version)
	old, _ = release.Translate(old, version)
	wanted, _ := release.Translate(runs.SetFlags(), version)
	if wanted["auto-compaction-retention"] == "" && runs.KeepHistory > 0 {
		wanted["auto-compaction-mode"], wanted["auto-compaction-retention"] = "periodic", runs.KeepHistory.String()
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		difference := Difference{Setting: Setting(name), Old: old[name], New: wanted[name]}
		if usual, isVital := vital[difference.Setting]; isVital && difference.New == "" {
			difference.New, difference.Harms = strconv.FormatInt(usual, 10), number(difference.Old) > usual
		}
		if difference.Old != difference.New {
			c.add(difference)
		}
	}
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// quantity is exact, so that it can be put in a spec.
func quantity(bytes int64) string {
	unit := ""
	for _, next := range []string{"Ki", "Mi", "Gi"} {
		if bytes%1024 == 0 {
			bytes, unit = bytes/1024, next
		}
	}
	return strconv.FormatInt(bytes, 10) + unit
}

// remark follows a sentence, and has what is no obstacle.
func (c Comparison) remark() (text string) {
	var harmless []string
	for _, difference := range c.Differences {
		if !difference.Harms {
			harmless = append(harmless, difference.String())
		}
	}
	if len(harmless) > 0 {
		text = ". Under this spec " + strings.Join(harmless, ", ")
	}
	if len(c.Differences) > 0 {
		text += ". `quorate plan` prints a manifest that keeps the old settings"
	}
	if c.Partial {
		text += ". " + PartialAdvice
	}
	return text
}
