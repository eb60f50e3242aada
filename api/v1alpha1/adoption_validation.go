package v1alpha1

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var endpointPattern = regexp.MustCompile(`^https?://[^/@?# ]+:[0-9]{1,5}/?$`)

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
