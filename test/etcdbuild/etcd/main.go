// Command etcd is stock etcd at the version that this module depends on.
// It exists so that `go mod tidy` keeps everything the server binary needs.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() {
	etcdmain.Main(os.Args)
}
