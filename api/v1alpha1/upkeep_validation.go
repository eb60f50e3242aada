package v1alpha1

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/internal/etcdflags"
	"quorate.dev/quorate/internal/plan"
)

// The limits and defaults of upkeep.
const (
	MaxUsers        = 100
	MaxPermissions  = 32
	MaxPrefixLength = 256
	MaxOldMembers   = 9
	MaxExtraNames   = 32

	DefaultKeepHistory = time.Hour
	DefaultMinFree     = 100 << 20
)

var endpointPattern = regexp.MustCompile(`^https?://[^/@?# ]+:[0-9]{1,5}/?$`)

func (s *EtcdClusterSpec) validateUpkeep(path *field.Path) field.ErrorList {
	errs := validateSize(path.Child("defragmentation", "minFree"), s.Defragmentation.MinFree)
	if keep := s.Compaction.Keep; keep != nil && keep.Duration < time.Second {
		errs = append(errs, field.Invalid(path.Child("compaction", "keep"), keep.Duration.String(), "use 1s or more; to keep everything, set compaction.enabled to false"))
	}
	if err := plan.Window(s.Defragmentation.Window).Check(); err != nil {
		errs = append(errs, field.Invalid(path.Child("defragmentation", "window"), s.Defragmentation.Window, err.Error()))
	}
	return slices.Concat(errs, s.validateFlagsForVersion(path), s.TLS.validate(path.Child("tls")), s.validateUsers(path.Child("auth", "users")), s.Adopt.validate(path.Child("adopt")))
}

// validateFlagsForVersion refuses what would otherwise stop a rollout at its first member.
func (s *EtcdClusterSpec) validateFlagsForVersion(path *field.Path) field.ErrorList {
	defaulted := EtcdClusterSpec{Version: s.Version, Etcd: s.Etcd}
	defaulted.Default()
	version, err := etcdflags.ParseVersion(defaulted.Version)
	if err != nil {
		return nil
	}
	flags := map[string]string{}
	for name, value := range defaulted.Etcd.Flags {
		flags[name] = string(value)
	}
	var errs field.ErrorList
	_, lacking := etcdflags.Translate(flags, version)
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		errs = append(errs, field.Forbidden(path.Child("etcd", "flags").Key(name), lacking[name]))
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

func (s *EtcdClusterSpec) validateUsers(path *field.Path) field.ErrorList {
	users := s.Auth.Users
	if len(users) > MaxUsers {
		return field.ErrorList{field.TooMany(path, len(users), MaxUsers)}
	}
	var errs field.ErrorList
	for i, user := range users {
		at := path.Index(i)
		switch {
		case len(validation.IsDNS1123Label(user.Name)) > 0:
			errs = append(errs, field.Invalid(at.Child("name"), user.Name, "use at most 63 lower-case letters, digits and '-'"))
		case user.Name == "root":
			errs = append(errs, field.Invalid(at.Child("name"), user.Name, "root is always there, with the cluster's own client credentials; use another name"))
		case slices.IndexFunc(users, func(other User) bool { return other.Name == user.Name }) < i:
			errs = append(errs, field.Invalid(at.Child("name"), user.Name, "list each user once"))
		}
		errs = append(errs, validateChoice(at.Child("credential"), user.Credential, CredentialCertificate, CredentialPassword)...)
		if user.Credential == CredentialCertificate && s.TLS.Client == ClientTLSDisabled {
			errs = append(errs, field.Invalid(at.Child("credential"), user.Credential, "tls.client is Disabled, so no certificate is ever shown; use Password"))
		}
		errs = append(errs, validatePermissions(at.Child("permissions"), user.Permissions)...)
	}
	return errs
}

func validatePermissions(path *field.Path, permissions []Permission) field.ErrorList {
	if len(permissions) > MaxPermissions {
		return field.ErrorList{field.TooMany(path, len(permissions), MaxPermissions)}
	}
	var errs field.ErrorList
	for i, permission := range permissions {
		errs = append(errs, validateChoice(path.Index(i).Child("access"), permission.Access, AccessRead, AccessWrite, AccessReadWrite)...)
		switch at := path.Index(i).Child("prefix"); {
		case len(permission.Prefix) > MaxPrefixLength:
			errs = append(errs, field.TooLong(at, "", MaxPrefixLength))
		case slices.IndexFunc(permissions, func(other Permission) bool { return other.Prefix == permission.Prefix }) < i:
			errs = append(errs, field.Invalid(at, permission.Prefix, "list each prefix once; ReadWrite gives both kinds of access"))
		}
	}
	return errs
}

func (a *Adopt) validate(path *field.Path) field.ErrorList {
	if a == nil {
		return nil
	}
	errs := validateChoice(path.Child("mode"), a.Mode, AdoptDryRun, AdoptJoin, AdoptTakeOver, AdoptAbandon)
	switch at := path.Child("endpoints"); {
	case len(a.Endpoints) == 0:
		return append(errs, field.Required(at, "list the client URL of every old member"))
	case len(a.Endpoints) > MaxOldMembers:
		return append(errs, field.TooMany(at, len(a.Endpoints), MaxOldMembers))
	}
	for i, endpoint := range a.Endpoints {
		switch at := path.Child("endpoints").Index(i); {
		case !endpointPattern.MatchString(endpoint):
			errs = append(errs, field.Invalid(at, field.OmitValueType{}, "use a URL with a port and no password, such as https://10.0.0.5:2379"))
		case strings.HasPrefix(endpoint, "https:") && a.Credentials == "":
			return append(errs, field.Required(path.Child("credentials"), "an https endpoint needs at least the CA that it chains to, as ca.crt"))
		}
	}
	return errs
}
