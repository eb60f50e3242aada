// Command image packs Quorate's two programs into a container image, with no Docker daemon.
package main

import (
	"flag"
	"log"

	"quorate.dev/quorate/deploy/oci"
	"quorate.dev/quorate/internal/sys/version"
)

func main() {
	name := flag.String("name", "quorate.dev/quorate:"+version.Version, "the image's name and tag")
	programs := flag.String("programs", "bin", "directory of quorate, quorate-agent and quorate-backup, built for Linux with no cgo")
	arch := flag.String("arch", "", "GOARCH that they were built for (default: this machine's)")
	output := flag.String("output", "dist/quorate-image.tar", "tarball to write")
	flag.Parse()
	log.SetFlags(0)
	if err := oci.Write(*output, oci.Quorate(*name, *arch, *programs)); err != nil {
		log.Fatal(err)
	}
	log.Printf("wrote %s to %s", *name, *output)
}
