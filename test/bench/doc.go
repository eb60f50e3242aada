// Package bench measures Quorate beside bare etcd, in one run. `make bench` runs it, and
// docs/benchmarks.md has the method and the figures.
package bench
