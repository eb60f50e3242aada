// Package kubernetes installs a release's chart and image in the lab, and runs a drill with its command line.
package kubernetes
