package resolve

import (
	"cmp"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/plan"
)

func unlessOff(enabled *bool) bool { return enabled == nil || *enabled }

func keepHistory(s v1alpha1.Compaction) time.Duration {
	switch {
	case !unlessOff(s.Enabled):
		return 0
	case s.Keep != nil:
		return s.Keep.Duration
	}
	return v1alpha1.DefaultKeepHistory
}

func defragmentation(s v1alpha1.Defragmentation) plan.Defragmentation {
	if !unlessOff(s.Enabled) {
		return plan.Defragmentation{}
	}
	result := plan.Defragmentation{MinFree: v1alpha1.DefaultMinFree, Window: plan.Window(s.Window)}
	if s.MinFree != nil {
		result.MinFree = s.MinFree.Value()
	}
	return result
}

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
