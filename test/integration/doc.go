// Package integration tests the product as a user runs it: `quorate up`, real agents and real etcd
// processes on loopback. It needs Go and nothing else.
package integration
