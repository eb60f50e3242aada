// Command image builds the baseline commit's image, and prints the root of that commit's tree. The lab
// has no network, so this cannot be left to the test that runs in it.
package main

import (
	"fmt"
	"log"

	"quorate.dev/quorate/test/compat/baseline"
)

func main() {
	dir, err := baseline.BuildImage()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dir)
}
