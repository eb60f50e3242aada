package v1alpha1

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (s *EtcdClusterSpec) validateAuth(path *field.Path) field.ErrorList {
	errs := validateChoice(path.Child("tokens"), s.Auth.Tokens, TokensJWT, TokensSimple)
	if s.Auth.Tokens == TokensSimple && s.TLS.Client == ClientTLSDisabled {
		errs = append(errs, field.Invalid(path.Child("tokens"), s.Auth.Tokens, "with tls.client: Disabled, agents need JWT to reach etcd; remove it, or use Optional"))
	}
	return append(errs, s.validateUsers(path.Child("users"))...)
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
		case user.Name == rootUser:
			errs = append(errs, field.Invalid(at.Child("name"), user.Name, "root is always there, with the cluster's own client credentials; use another name"))
		case slices.IndexFunc(users, func(other User) bool { return other.Name == user.Name }) < i:
			errs = append(errs, field.Invalid(at.Child("name"), user.Name, "list each user once"))
		}
		errs = append(errs, validateChoice(at.Child("credential"), user.Credential, CredentialCertificate, CredentialPassword)...)
		if user.Credential == CredentialCertificate && s.TLS.Client == ClientTLSDisabled {
			errs = append(errs, field.Invalid(at.Child("credential"), user.Credential, "tls.client is Disabled, so no certificate is ever shown; use Password"))
		}
		// The default differs on either side of Optional, and would take a user's password away at its end.
		if user.Credential == "" && s.TLS.Client == ClientTLSOptional {
			errs = append(errs, field.Required(at.Child("credential"), "with tls.client: Optional, say which: Password for a user that has one now, and otherwise Certificate"))
		}
		errs = slices.Concat(errs, validatePermissions(at.Child("permissions"), user.Permissions), validateKeys(at.Child("keys"), user.Keys))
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

func validateKeys(path *field.Path, keys []KeyPermission) field.ErrorList {
	if len(keys) > MaxPermissions {
		return field.ErrorList{field.TooMany(path, len(keys), MaxPermissions)}
	}
	var errs field.ErrorList
	for i, k := range keys {
		at := path.Index(i)
		errs = append(errs, validateChoice(at.Child("access"), k.Access, AccessRead, AccessWrite, AccessReadWrite)...)
		switch {
		case k.Key == "":
			errs = append(errs, field.Required(at.Child("key"), "name a key; for all keys, list an empty prefix in permissions"))
		case max(len(k.Key), len(k.RangeEnd)) > MaxPrefixLength:
			errs = append(errs, field.TooLong(at, "", MaxPrefixLength))
		case k.RangeEnd != "" && k.RangeEnd <= k.Key:
			errs = append(errs, field.Invalid(at.Child("rangeEnd"), k.RangeEnd, "it must sort after the key, and is itself left out of the range"))
		}
	}
	return errs
}
