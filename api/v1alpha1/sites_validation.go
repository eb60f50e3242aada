package v1alpha1

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var demotionTokenPattern = regexp.MustCompile(`^demoted(\.[0-9a-z]+){5}$`)

const maxDemotionToken = 200

func (s *SiteSettings) validateSites(at *field.Path) (errs field.ErrorList) {
	if standby := s.Standby; standby != nil && standby.From != nil {
		errs = standby.From.validate(at.Child("standby", "from"))
	}
	if standby := s.Standby; standby != nil && standby.Delay != nil && standby.Delay.Duration < 0 {
		errs = append(errs, field.Invalid(at.Child("standby", "delay"), standby.Delay.Duration.String(), "use a time such as 1h"))
	}
	if s.Switchover != nil {
		errs = append(errs, s.Switchover.Validate(at.Child("switchover"))...)
	}
	return errs
}

// Validate lists what is wrong with the request.
func (r *Switchover) Validate(at *field.Path) field.ErrorList {
	errs := r.validate(at)
	unless := func(holds bool, err *field.Error) {
		if !holds {
			errs = append(errs, err)
		}
	}
	actions := []SwitchoverAction{ActionDemote, ActionPromote, ActionFailover}
	unless(restoreIDPattern.MatchString(r.ID), field.Invalid(at.Child("id"), r.ID, "name the request with at most 63 letters, digits, '-', '_', '.' and ':', such as to-west-1"))
	unless(slices.Contains(actions, r.Action), field.NotSupported(at.Child("action"), r.Action, actions))
	unless((r.Token != "") == (r.Action == ActionPromote),
		field.Invalid(at.Child("token"), r.Token, "Promote needs the token of a demotion, and no other action takes one; without one, only Failover promotes"))
	unless(r.Token == "" || len(r.Token) <= maxDemotionToken && demotionTokenPattern.MatchString(r.Token),
		field.Invalid(at.Child("token"), r.Token, "give the whole token that `quorate demote` printed, which starts with demoted."))
	unless((r.Epoch != nil) == (r.Action == ActionFailover) && (r.Epoch == nil || *r.Epoch >= 0),
		field.Invalid(at.Child("epoch"), field.OmitValueType{}, "Failover needs the epoch that it replaces, which is status.standby.epoch, and no other action takes one"))
	unless(r.Action == ActionFailover || r.RestorePoint == RestorePoint{}, field.Forbidden(at.Child("action"), "only Failover takes a revision or a time"))
	unless(r.Store == "" || r.Action == ActionDemote, field.Forbidden(at.Child("store"), "only Demote takes a store"))
	unless(r.Store == "" || r.Store == "first" || r.Store == "second", field.NotSupported(at.Child("store"), r.Store, []string{"first", "second"}))
	return errs
}
