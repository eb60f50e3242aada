//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/test/local"
)

// TestOneMoreUser times from `apply` to the hundredth user's first write.
func TestOneMoreUser(t *testing.T) {
	spec := "auth:\n  users:\n"
	for i := range 99 {
		spec += fmt.Sprintf("  - {name: user-%d, credential: %s, permissions: [{prefix: /}]}\n", i, []string{"Certificate", "Password"}[i%2])
	}
	c := local.Up(t, spec)
	dir := hostdir.Dir(c.Dir)
	var times []time.Duration
	result := under(t, must(load.DialWith(c.Endpoints(), dir.User("user-0"))), func() {
		for i := range 5 {
			name := member.UserName(fmt.Sprint("new-", i))
			file, began := c.File(spec+"  - {name: "+string(name)+", permissions: [{prefix: /}]}"), time.Now()
			c.Run("apply", "-f", file)
			client := must(load.DialWith(c.Endpoints(), dir.User(name)))
			local.Eventually(t, "the new user's first write", func() bool { _, err := client.Put(c.Context(), "/key", ""); return err == nil })
			times = append(times, time.Since(began).Round(time.Millisecond))
			_ = client.Close()
			c.Apply(spec)
		}
	})
	require(t, result.Clean(), "a user with a certificate meanwhile: %v", result)
	judge(median(times) < 2*time.Second, "the hundredth user can write after %v (target 2s)", times)
}
