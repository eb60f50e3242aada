package pki_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

func TestLeavesAreRenewedEarlyAndWithNoRestart(t *testing.T) {
	a := must(pki.NewAuthority(start))
	request := a.Member(nil, nil)
	files := must(request.Issue(start))
	for after, fresh := range map[time.Duration]bool{0: true, 240 * day: true, 245 * day: false, 2 * year: false, -day: false} {
		if got := request.MetBy(files, start.Add(after)); got != fresh {
			t.Errorf("after %d days the files are fresh: %t", after/day, got)
		}
	}
	if a.Member([]string{"new.example"}, nil).MetBy(files, start) || a.Reissued().Member(nil, nil).MetBy(files, start) {
		t.Error("the files meet another request")
	}
	later := start.Add(245 * day)
	if must(pki.Inspect(memberFiles(a.Extended(later), later))).Trust != must(pki.Inspect(files)).Trust {
		t.Error("a renewal changes the trusted CAs")
	}
}

func TestHostsThatWereOffForYearsRecoverEachOnItsOwn(t *testing.T) {
	a, later := must(pki.NewAuthority(start)), start.Add(12*year)
	var hosts []pki.Files
	for range 2 {
		dir := pki.Dir(t.TempDir())
		if err := dir.Write(a.File()); err != nil {
			t.Fatal(err)
		}
		hosts = append(hosts, memberFiles(must(dir.Refresh(nil, later)), later))
	}
	if err := verify(hosts[0][pki.PeerCACert], hosts[1][pki.PeerCert], hosts[1][pki.PeerKey], asClient, later); err != nil {
		t.Error(err)
	}
}

func TestUsersCAIsNeverExtendedOrOutlived(t *testing.T) {
	ca, later := userCA("team", nil, nil), start.Add(700*day)
	a := must(must(pki.NewAuthority(start)).Bring(ca, true, start)).Extended(later)
	if got, want := pki.Expiry(memberFiles(a, later)[pki.ServerCert]), pki.Expiry(ca[pki.TLSCert]); !got.Equal(want) {
		t.Errorf("the server's certificate ends at %s, and the CA at %s", got, want)
	}
}

func TestRefreshNeverGoesBack(t *testing.T) {
	dir, earlier := pki.Dir(t.TempDir()), must(pki.NewAuthority(start))
	later := must(earlier.Rotate(true, start))
	for _, offered := range []pki.Authority{later, earlier, nil} {
		if got := must(dir.Refresh(offered, start)); !got.Equal(later) {
			t.Errorf("offered serial %d, it has %d", offered.Serial(), got.Serial())
		}
	}
}

func TestConcurrentRenewalsLeaveAMatchingPair(t *testing.T) {
	dir, a := pki.Dir(t.TempDir()), must(pki.NewAuthority(start))
	request := a.Client(member.User{Name: "app"}, true, pki.Mounted)
	keys, errs := make([]string, 8), make([]error, 8)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() {
			errs[i] = dir.Provide(request, start)
			key, _ := dir.Read(pki.TLSKey)
			keys[i] = string(key)
		})
	}
	group.Wait()
	for _, key := range keys {
		if err := errors.Join(errs...); err != nil || key != keys[0] || !request.MetBy(dir, start) {
			t.Fatalf("the files were issued more than once, or not at all: %v", err)
		}
	}
}

func TestAFileThatCannotBeReadIsNotAMissingOne(t *testing.T) {
	dir := t.TempDir()
	if _, err := pki.Inspect(pki.Dir(dir)); err != nil {
		t.Errorf("with no files: %v", err)
	}
	if err := os.Mkdir(filepath.Join(dir, pki.ClientCACert), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := pki.Inspect(pki.Dir(dir)); err == nil {
		t.Error("a CA that cannot be read passes for another CA")
	}
}
