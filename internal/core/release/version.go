// Package release knows etcd's releases: their versions, the way between them, and the flags of each.
package release

import (
	"cmp"
	"errors"
	"fmt"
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

func (v Version) String() string { return fmt.Sprintf("3.%d.%d", v.Minor, v.Patch) }

var (
	// floors are the patches that every member needs before the next minor. Earlier ones can bring
	// removed members back.
	floors = map[int]int{5: 32, 6: 11}
	// stops are the patches that a path through a minor uses.
	stops = map[int]int{5: 36, 6: 17}
)

// Stop is the release by which a path goes through v's minor. For the newest minor it is v.
func (v Version) Stop() Version { return Version{v.Minor, cmp.Or(stops[v.Minor], v.Patch)} }

// Toward returns the next release on the way to the target.
func (v Version) Toward(target Version) Version {
	minor := v.Minor + cmp.Compare(target.Minor, v.Minor)
	switch {
	case minor > v.Minor && v.Patch < floors[v.Minor]:
		return Version{v.Minor, stops[v.Minor]}
	case minor == target.Minor:
		return target
	}
	return Version{minor, stops[minor]}
}

// Path lists the releases that lead to the target, which comes last. It is empty if v is the target.
func (v Version) Path(target Version) []Version {
	var path []Version
	for v != target {
		v = v.Toward(target)
		path = append(path, v)
	}
	return path
}
