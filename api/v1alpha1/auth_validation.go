package v1alpha1

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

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
