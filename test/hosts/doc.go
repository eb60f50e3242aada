// Package hosts tests the rendered files: under real systemd, and with AWS's tools against moto.
// Run them with `make e2e-hosts` and `make e2e-aws`.
package hosts
