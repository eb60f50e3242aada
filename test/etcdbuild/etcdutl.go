package etcdbuild

import "context"

// Etcdutl builds the newest etcdutl and returns the absolute path of bin/etcdutl.
func Etcdutl(ctx context.Context) (string, error) {
	return target{module: ".", pkg: "go.etcd.io/etcd/etcdutl/v3", output: "etcdutl"}.build(ctx)
}
