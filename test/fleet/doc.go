// Package fleet measures one operator with many clusters: `make bench-fleet`. The API server and the
// operator are real. The pods and their agents are fakes, and there is no etcd behind them.
package fleet
