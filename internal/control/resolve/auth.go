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
	auth.RootPassword = auth.Enabled && s.TLS.Client == v1alpha1.ClientTLSOptional
	for _, listed := range s.Auth.Users {
		user := member.User{Name: member.UserName(listed.Name), Serial: listed.PasswordVersion, Password: s.HasPassword(listed)}
		for _, k := range listed.Keys {
			user.Ranges = append(user.Ranges, member.KeyRange{Key: k.Key, End: k.RangeEnd, Access: cmp.Or(member.Access(k.Access), member.ReadWrite)})
		}
		for _, permission := range listed.Permissions {
			user.Permissions = append(user.Permissions, member.Permission{Prefix: permission.Prefix, Access: cmp.Or(member.Access(permission.Access), member.ReadWrite)})
		}
		auth.Users = append(auth.Users, user)
	}
	return auth
}
