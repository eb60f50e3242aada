//go:build soak

package backup

import (
	"flag"
	"testing"
	"time"

	"quorate.dev/quorate/test/etcdbuild"
)

var seed = flag.Uint64("seed", uint64(time.Now().Unix()), "of the random changes")

func TestEveryRevisionOfLongHistoriesIsRestored(t *testing.T) {
	for _, version := range []string{etcdbuild.V35, etcdbuild.V36, etcdbuild.V37} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			everyRevisionIsRestored(t, version, *seed, 500)
		})
	}
}
