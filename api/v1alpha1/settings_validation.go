package v1alpha1

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/internal/core/release"
	"quorate.dev/quorate/internal/core/window"
)

// The limits and defaults of upkeep.
const (
	MaxUsers        = 100
	MaxPermissions  = 32
	MaxPrefixLength = 256
	MaxOldMembers   = 9
	MaxExtraNames   = 32
	MaxSecrets      = 32
	MaxSecretKeys   = 16

	DefaultKeepHistory = time.Hour
	DefaultMinFree     = 100 << 20
)

func (s *EtcdClusterSpec) validateUpkeep(path *field.Path) field.ErrorList {
	errs := validateSize(path.Child("defragmentation", "minFree"), s.Defragmentation.MinFree)
	if keep := s.Compaction.Keep; keep != nil && keep.Duration < time.Second {
		errs = append(errs, field.Invalid(path.Child("compaction", "keep"), keep.Duration.String(), "use 1s or more; to keep everything, set compaction.enabled to false"))
	}
	if err := window.Window(s.Defragmentation.Window).Check(); err != nil {
		errs = append(errs, field.Invalid(path.Child("defragmentation", "window"), s.Defragmentation.Window, err.Error()))
	}
	return slices.Concat(errs, s.validateFlagsForVersion(path), s.TLS.validate(path.Child("tls")), s.validateAuth(path.Child("auth")),
		s.validateSecrets(path.Child("secrets")), s.Adopt.validate(path.Child("adopt")))
}

// flagsAndVersion reads a spec with or without its defaults.
func (s *EtcdClusterSpec) flagsAndVersion() (map[string]string, release.Version, error) {
	defaulted := EtcdClusterSpec{Version: s.Version, Etcd: s.Etcd}
	defaulted.Default()
	flags := map[string]string{}
	for name, value := range defaulted.Etcd.Flags {
		if value != "" {
			flags[name] = string(value)
		}
	}
	version, err := release.ParseVersion(defaulted.Version)
	return flags, version, err
}

// validateFlagsForVersion refuses what would otherwise stop a rollout at its first member.
func (s *EtcdClusterSpec) validateFlagsForVersion(path *field.Path) field.ErrorList {
	flags, version, err := s.flagsAndVersion()
	if err != nil {
		return nil
	}
	var errs field.ErrorList
	_, lacking := release.Translate(flags, version)
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		errs = append(errs, field.Forbidden(path.Child("etcd", "flags").Key(name), lacking[name]))
	}
	at := path.Child("etcd", "listeners")
	if choices := []Listeners{ListenersShared, ListenersSplit}; s.Etcd.Listeners != "" && !slices.Contains(choices, s.Etcd.Listeners) {
		errs = append(errs, field.NotSupported(at, s.Etcd.Listeners, choices))
	} else if err := release.CheckSplit(flags, version); err != nil && s.Etcd.Listeners == ListenersSplit {
		errs = append(errs, field.Forbidden(at, err.Error()))
	}
	return errs
}

func (t *TLS) validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if t.CA != "" && t.Issuer != nil {
		errs = append(errs, field.Forbidden(path.Child("issuer"), "tls.ca names the CA already; keep one of them"))
	}
	if t.Issuer != nil && t.Issuer.Name == "" {
		errs = append(errs, field.Required(path.Child("issuer", "name"), "name an issuer of cert-manager"))
	}
	if len(t.ExtraNames) > MaxExtraNames {
		return append(errs, field.TooMany(path.Child("extraNames"), len(t.ExtraNames), MaxExtraNames))
	}
	for i, name := range t.ExtraNames {
		if address, err := netip.ParseAddr(name); (err != nil || address.Zone() != "") && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0 {
			errs = append(errs, field.Invalid(path.Child("extraNames").Index(i), name, "use a lower-case DNS name or an IP address, with no scheme or port"))
		}
	}
	return errs
}
