// Search runs seeds until one breaks an invariant, and prints that run.
package main

import (
	"flag"
	"fmt"
	"os"

	"quorate.dev/quorate/test/sim"
	"quorate.dev/quorate/test/sim/histories"
)

func main() {
	first, seeds := flag.Uint64("first", 0, "the first seed"), flag.Uint64("seeds", 1, "how many seeds to try")
	calm := flag.String("calm", "", "tell this story, with no storm")
	atStore := flag.Bool("histories", false, "run people at one store")
	flag.Parse()
	for seed := *first; seed < *first+*seeds; seed++ {
		if *atStore {
			if result := histories.Run(seed); result.Violation != nil && result.Violation.Invariant == histories.Invariant(flag.Arg(0)) {
				fmt.Printf("%s\nseed %d breaks it\n", result, seed)
				return
			}
		} else if result := sim.Run(seed, sim.Options{Calm: sim.Story(*calm)}); result.Violation != nil && result.Violation.Invariant == sim.Invariant(flag.Arg(0)) {
			fmt.Println(result)
			return
		}
	}
	fmt.Printf("none of %d seeds breaks %q\n", *seeds, flag.Arg(0))
	os.Exit(1)
}
