// Package clients takes real clients of etcd through a rollout and a member's replacement on a local
// cluster. Run it with `make e2e-clients`.
package clients
