package etcdflags

import (
	"errors"
	"regexp"
	"strconv"
)

// Version is an etcd 3 release.
type Version struct{ Minor, Patch int }

var versionPattern = regexp.MustCompile(`^v?3\.([567])\.(0|[1-9][0-9]{0,3})$`)

// ParseVersion reads a supported release, with or without a leading v.
func ParseVersion(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}, errors.New("use a whole etcd release of the 3.5, 3.6 or 3.7 line, such as 3.7.4")
	}
	minor, _ := strconv.Atoi(match[1])
	patch, _ := strconv.Atoi(match[2])
	if minor == 5 && patch < 11 {
		return Version{}, errors.New("use 3.5.11 or later; earlier releases have no liveness check")
	}
	return Version{Minor: minor, Patch: patch}, nil
}

// Before reports whether v is the older release.
func (v Version) Before(other Version) bool {
	return v.Minor < other.Minor || v.Minor == other.Minor && v.Patch < other.Patch
}
