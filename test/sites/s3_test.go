//go:build ci || e2e || bench

package sites

import (
	"syscall"
	"testing"

	"filippo.io/age"

	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/minio"
)

// servers are two MinIOs, neither of which takes the other's credentials. One that hangs keeps its port.
func servers(t testing.TB, hang bool) stores {
	key := must(age.GenerateX25519Identity())(t)
	server := func(user string) store {
		s3 := minio.NewFor(t, "minio", "127.0.0.1", user)
		made := store{url: s3.URL("main"), secretDir: minio.SecretDir(t, s3.Secrets(map[string]string{"age.key": key.String()})), cut: s3.Stop, mend: s3.Start}
		if hang {
			made.cut, made.mend = func() { s3.Signal(syscall.SIGSTOP) }, func() { s3.Signal(syscall.SIGCONT) }
		}
		return made
	}
	return stores{server("east-user"), server("west-user"), key}
}

func TestAServerThatHangsHoldsNothingUpAndCatchesUp(t *testing.T) {
	t.Parallel()
	oneStoreDown(t, servers(t, true))
}

func TestAFailoverAfterASiteAndItsServerLosePower(t *testing.T) {
	t.Parallel()
	losePower(t, servers(t, false))
}

func TestASwitchoverThroughAStoreThatOverwritesNothing(t *testing.T) {
	t.Parallel()
	s, server := directories(t), minio.New(t, "minio", "127.0.0.1")
	s.east.url = server.LockedURL("main")
	p := &pair{stores: s, t: t, primary: local.Up(t, "replicas: 1\n"+s.backup(s.east))}
	p.standby = local.Up(t, "replicas: 1\nstandby: {}\n"+s.backup(s.east))
	for range 2 {
		awaitCopy(p.standby, write(p.primary, t, "followed"))
		write(p.primary, t, "handed over")
		want := p.primary.Dump("/key/")
		p.switchOver()
		mustHold(p.primary, t, want)
	}
}

func TestADemotionIsRefusedWhereTheStoreIgnoresTheCondition(t *testing.T) {
	t.Parallel()
	s, server := directories(t), minio.New(t, "minio", "127.0.0.1")
	s.east.url = server.UnconditionalURL("main")
	c := local.Up(t, "replicas: 1\n"+s.backup(s.east))
	traffic := c.Load()
	c.Refused([]string{"demote", "--confirm", "main"}, "no store can decide", "only if that is absent")
	traffic.MustBeClean()
}
