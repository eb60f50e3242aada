package v1alpha1

import (
	"cmp"
	"maps"
	"slices"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const rootUser = "root"

func (s *EtcdClusterSpec) validateSecrets(path *field.Path) field.ErrorList {
	if len(s.Secrets) > MaxSecrets {
		return field.ErrorList{field.TooMany(path, len(s.Secrets), MaxSecrets)}
	}
	var errs field.ErrorList
	for i, secret := range s.Secrets {
		at := path.Index(i)
		switch {
		case len(validation.IsDNS1123Subdomain(secret.Name)) > 0:
			errs = append(errs, field.Invalid(at.Child("name"), secret.Name, "use lower-case letters, digits, '-' and '.'"))
		case secret.Namespace != "" && len(validation.IsDNS1123Label(secret.Namespace)) > 0:
			errs = append(errs, field.Invalid(at.Child("namespace"), secret.Namespace, "use the name of a namespace"))
		case slices.IndexFunc(s.Secrets, func(other ClientSecret) bool { return other.Name == secret.Name && other.Namespace == secret.Namespace }) < i:
			errs = append(errs, field.Invalid(at.Child("name"), secret.Name, "list each Secret once"))
		}
		if len(secret.Keys) > MaxSecretKeys || len(secret.Labels) > MaxSecretKeys {
			errs = append(errs, field.TooMany(at, max(len(secret.Keys), len(secret.Labels)), MaxSecretKeys))
			continue
		}
		errs = slices.Concat(errs, metav1validation.ValidateLabels(secret.Labels, at.Child("labels")), s.validateSecretKeys(at, secret))
	}
	return errs
}

func (s *EtcdClusterSpec) validateSecretKeys(path *field.Path, secret ClientSecret) (errs field.ErrorList) {
	name := cmp.Or(secret.User, rootUser)
	hasPassword := s.authEnabled() && s.TLS.TakesPlaintext()
	if i := slices.IndexFunc(s.Auth.Users, func(user User) bool { return user.Name == name }); i >= 0 {
		hasPassword = s.HasPassword(s.Auth.Users[i])
	} else if name != rootUser {
		return field.ErrorList{field.Invalid(path.Child("user"), name, "add it to spec.auth.users, or leave it out for root")}
	}
	for _, key := range slices.Sorted(maps.Keys(secret.Keys)) {
		at, file := path.Child("keys").Key(key), secret.Keys[key]
		if len(validation.IsConfigMapKey(key)) > 0 {
			errs = append(errs, field.Invalid(at, key, "use letters, digits, '-', '_' and '.'"))
		}
		switch file {
		case FileEndpoints:
		case FileUsername, FilePassword:
			if !hasPassword {
				errs = append(errs, field.Invalid(at, file, name+" has no password; name a user whose credential is Password"))
			}
		case FileCACert, FileTLSCert, FileTLSKey, FileIssuerCert, FileIssuerKey:
			if s.TLS.Client == ClientTLSDisabled {
				errs = append(errs, field.Invalid(at, file, "tls.client is Disabled, so there are no certificates; remove the key"))
			}
		default:
			errs = append(errs, field.Invalid(at, file, "write the Secret's key first and then its file, as in etcd-client.crt: tls.crt. "+
				"The files are endpoints, ca.crt, tls.crt, tls.key, username, password, issuer.crt and issuer.key"))
		}
	}
	return errs
}
