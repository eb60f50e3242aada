package lifecycle

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyUnbrokenRefusalsCallForARestart(t *testing.T) {
	for name, c := range map[string]struct{ at, want []int64 }{
		"etcd's own five seconds": {at: []int64{0, 1, 5}},
		"two such waits":          {at: []int64{0, 5, 60, 65}},
		"refusals with no end":    {at: []int64{0, 5, 10, 15, 20, 25, 30, 35, 40, 45}, want: []int64{20, 45}},
	} {
		var r refusals
		got := slices.DeleteFunc(slices.Clone(c.at), func(second int64) bool { return !r.persist(time.Unix(second, 0)) })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: restarts at %v, want %v", name, got, c.want)
		}
	}
}
