package display

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Consequences warns of what a change does to clients. The current cluster may be nil.
func Consequences(current, proposed *v1alpha1.EtcdCluster) (text string) {
	if current == nil {
		return ""
	}
	warn := func(format string, args ...any) {
		text += wary.Render("Warning: "+line(fmt.Sprintf(format, args...))) + "\n"
	}
	was, is := resolve.Auth(current), resolve.Auth(proposed)
	var loggedIn []string
	for _, user := range was.Users {
		if user.Password {
			loggedIn = append(loggedIn, string(user.Name))
		}
	}
	was.RootPassword, is.RootPassword = false, false
	if was.Enabled && is.Enabled && was.Digest() != is.Digest() && len(loggedIn) > 0 && current.Spec.Auth.Tokens != v1alpha1.TokensSimple {
		warn("a change of users ends the tokens of %s. etcd's Go client logs in again; one that does not, such as Patroni 3.0, fails until it is restarted. spec.auth.tokens: Simple avoids that",
			strings.Join(loggedIn, ", "))
	}
	if _, byHand := summary.Warned(current.Status, summary.AuthByHand); byHand && is.Enabled && proposed.Spec.TLS.TakesPlaintext() {
		warn("root gets a new password, and clients that log in with the old one are turned away. With tls.client: Mutual it would keep its own")
	} else if byHand && !is.Enabled && len(is.Users) > 0 {
		warn("auth is turned off, since spec.auth.enabled is false")
	}
	if plain, counted := summary.Warned(current.Status, summary.PlaintextClients); counted && !proposed.Spec.TLS.TakesPlaintext() {
		if count := current.Status.PlaintextClients; count == nil || *count > 0 {
			warn("clients without TLS are cut off, and %s", plain.Message)
		}
	}
	return text
}

// OldSettings lists how a cluster that is to be adopted would change, and has a manifest under which it would not.
func OldSettings(preview cluster.Preview) (string, error) {
	var seen []member.Report // Each agent reads the settings for itself, and some have got further than others.
	for _, report := range preview.Observation.Reports() {
		if report != nil {
			seen = append(seen, report.Old...)
		}
	}
	comparison := plan.Compare(preview.Spec, seen)
	if comparison.Pending {
		return "\nThe old members' settings are still being read. Run this again to see how the new ones would differ.\n", nil
	}
	var text strings.Builder
	if comparison.Partial {
		fmt.Fprintf(&text, "\n%s.\n", plan.PartialAdvice)
	}
	if len(comparison.Differences) == 0 {
		return text.String(), nil
	}
	kept := v1alpha1.EtcdCluster{Spec: *preview.Proposed.Spec.DeepCopy()}
	kept.APIVersion, kept.Kind, kept.Name, kept.Namespace = v1alpha1.GroupVersion.String(), v1alpha1.Kind, preview.Proposed.Name, preview.Proposed.Namespace
	text.WriteString("\nThe new members would differ from the old:\n")
	for _, difference := range comparison.Differences {
		fmt.Fprintf(&text, "  %s\n", wary.Render(line(difference.String())))
		keep(&kept.Spec, difference)
	}
	manifest, err := yaml.Marshal(kept)
	return text.String() + "\nThis manifest keeps the old settings:\n---\n" + string(manifest), err
}

func keep(spec *v1alpha1.EtcdClusterSpec, difference plan.Difference) {
	switch difference.Setting {
	case plan.SettingQuota:
		spec.Etcd.Quota = new(resource.MustParse(difference.Old))
	case plan.SettingCompaction:
		spec.Compaction = v1alpha1.Compaction{Enabled: new(false)}
	case plan.SettingClientTLS:
		spec.TLS.Client = v1alpha1.ClientTLSDisabled
	default:
		flags := map[string]v1alpha1.FlagValue{}
		maps.Copy(flags, spec.Etcd.Flags)
		flags[string(difference.Setting)] = v1alpha1.FlagValue(difference.Old)
		spec.Etcd.Flags = flags
	}
}
