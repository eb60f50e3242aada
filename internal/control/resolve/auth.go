package resolve

import (
	"cmp"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

// Auth is the document's users, with their defaults.
func Auth(cluster *v1alpha1.EtcdCluster) member.Auth {
	s := cluster.Spec
	auth := member.Auth{Enabled: len(s.Auth.Users) > 0}
	if s.Auth.Enabled != nil {
		auth.Enabled = *s.Auth.Enabled
	}
	for _, listed := range s.Auth.Users {
		user := member.User{
			Name: member.UserName(listed.Name), Serial: listed.PasswordVersion,
			Password: listed.Credential == v1alpha1.CredentialPassword || s.TLS.Client == v1alpha1.ClientTLSDisabled,
		}
		for _, permission := range listed.Permissions {
			user.Permissions = append(user.Permissions, member.Permission{Prefix: permission.Prefix, Access: cmp.Or(member.Access(permission.Access), member.ReadWrite)})
		}
		auth.Users = append(auth.Users, user)
	}
	return auth
}
