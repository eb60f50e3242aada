package release

import "fmt"

// checksRevocations has the first patch, by minor version, whose gRPC listener reads the list of revoked
// certificates (GHSA-3wh4-j44w-pg92).
var checksRevocations = map[int]int{5: 32, 6: 13}

// CheckSplit says why a release must not have a listener for gRPC alone with these flags.
func CheckSplit(flags map[string]string, version Version) error {
	if mended := (Version{version.Minor, checksRevocations[version.Minor]}); flags["client-crl-file"] != "" && version.Before(mended) {
		return fmt.Errorf("with split listeners, etcd %s lets in the clients that client-crl-file revokes; use %s or later, or Shared", version, mended)
	}
	return nil
}
