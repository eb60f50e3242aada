package aws

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"quorate.dev/quorate/api/v1alpha1"
)

// plainPath has no character that a policy or a template would take for a pattern or a variable.
var plainPath = regexp.MustCompile(`^[A-Za-z0-9/_.=+-]*$`)

// grant is access to a place for backups in S3.
type grant struct {
	Bucket string
	// Prefix is empty or ends in a slash.
	Prefix string
	// Object is set where the place may be a single snapshot.
	Object string
	Writes bool
}

// grantsFor lists what members need of the stores that the spec names and gives no credentials for.
func grantsFor(spec v1alpha1.EtcdClusterSpec) (grants []grant, err error) {
	add := func(field string, store v1alpha1.Store, writes bool) {
		more, unfit := grantFor(field, store, writes)
		grants, err = append(grants, more...), cmp.Or(err, unfit)
	}
	if backup := spec.Backup; backup != nil {
		if add("spec.backup.url", backup.Store, true); backup.Second != nil {
			add("spec.backup.second.url", backup.Second.Store, true)
		}
	}
	if spec.Standby != nil && spec.Standby.From != nil { // A promotion writes its claim there.
		add("spec.standby.from.url", *spec.Standby.From, true)
	}
	if spec.RestoreFrom != nil {
		add("spec.restoreFrom.url", spec.RestoreFrom.Store, false)
	}
	return grants, err
}

func grantFor(field string, store v1alpha1.Store, writes bool) ([]grant, error) {
	place, err := url.Parse(string(store.URL))
	switch {
	case err != nil || place.Scheme == "file":
		return nil, err
	case place.Scheme != "s3":
		return nil, fmt.Errorf("%s: the stack lets members reach only S3; use s3://BUCKET/PATH", field)
	case store.SecretDir != "":
		return nil, nil
	case !plainPath.MatchString(place.Path):
		return nil, fmt.Errorf("%s: the path goes into an IAM policy; use only letters, digits and / _ . = + -", field)
	}
	path := strings.Trim(place.Path, "/")
	g := grant{Bucket: place.Host, Prefix: strings.TrimPrefix(path+"/", "/"), Writes: writes}
	if !writes {
		g.Object = path
	}
	return []grant{g}, nil
}
