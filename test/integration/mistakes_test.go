//go:build long

package integration

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/test/local"
)

func TestSIGTERMSparesTheLastMemberThatServes(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	status := c.Status()
	last, drained := status.Member(status.Leader), status.Followers()
	for _, m := range drained {
		c.Run("member", "drain", m.Name)
	}
	traffic := c.Load()
	c.Signal(syscall.SIGTERM, last.AgentPID)
	c.Await("it says why it stays", func(s local.Status) bool {
		return s.Is(last.Name, member.Serving) && strings.Contains(s.Member(last.Name).Detail, "the last member that serves clients")
	})
	c.Run("member", "resume", drained[0].Name)
	c.Await("it has stopped and is back", func(s local.Status) bool {
		return s.Is(last.Name, member.Serving) && s.Member(last.Name).AgentPID != last.AgentPID
	})
	traffic.MustBeClean()
}

func TestAPeerURLThatWasChangedByHandIsNamedWithItsRemedy(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before, client := c.Status(), c.Client()
	m := before.Followers()[0]
	id, err := strconv.ParseUint(m.ID, 16, 64)
	if err != nil {
		t.Fatal(err)
	}
	list := func(url string) {
		local.Eventually(t, "the member list to change", func() bool {
			_, err := client.MemberUpdate(c.Context(), id, []string{url})
			return err == nil
		})
	}
	right := "https://" + peerAddress(t, m)
	list(m.ClientURL)
	stalled := c.Await("it is named", func(s local.Status) bool { return s.Reason() == string(plan.ReasonUnknownMember) })
	local.Says(t, stalled.Conditions[0].Message, m.Name, "etcdctl member update "+m.ID+" --peer-urls="+right)
	list(right)
	untouched(t, before, c.AwaitHealthy())
}

func TestAQuotaBelowTheDataRestartsNobody(t *testing.T) {
	t.Parallel()
	const lower = "etcd: {quota: 16Mi}"
	c := local.Up(t, "")
	client := c.Client()
	for i := range 20 {
		if _, err := client.Put(c.Context(), fmt.Sprint("/live/", i), strings.Repeat("x", 1<<20)); err != nil {
			t.Fatal(err)
		}
	}
	before := c.Status()
	for _, m := range before.Members {
		local.Eventually(t, "the data to reach the file of "+m.Name, func() bool {
			status, err := client.Status(c.Context(), m.ClientURL)
			return err == nil && status.DbSizeInUse >= 20<<20
		})
	}
	traffic := c.Load()
	c.Refused([]string{"apply", "--wait", "-f", c.File(lower)}, "not lowering the quota", "quorate defrag --compact")
	untouched(t, before, c.Status())
	traffic.MustBeClean()

	for i := range 20 {
		if _, err := client.Delete(c.Context(), fmt.Sprint("/live/", i)); err != nil {
			t.Fatal(err)
		}
	}
	c.Run("defrag", "--compact")
	c.Apply(lower)
}

func TestAWaitFailsWhenAnotherApplyOverwritesItsChange(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	var out bytes.Buffer
	apply := c.Command(t.Context(), "apply", "--wait", "-f", c.File("etcd: {quota: 3Gi}"))
	apply.Stdout, apply.Stderr = &out, &out
	stored := c.Status().ObservedGeneration
	if err := apply.Start(); err != nil {
		t.Fatal(err)
	}
	c.Await("its change is stored", func(s local.Status) bool { return s.ObservedGeneration > stored })
	c.Apply("etcd: {quota: 4Gi}")
	if err := apply.Wait(); err == nil {
		t.Errorf("the first apply succeeded:\n%s", &out)
	}
	local.Says(t, out.String(), "has overwritten this one", `spec.etcd.quota: "4Gi" -> "3Gi"`)
}
