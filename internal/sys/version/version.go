// Package version names the release.
package version

// Version is set at link time for releases.
var Version = "0.1.0-dev"
