package pki

import (
	"sync"
	"testing"
	"time"

	"quorate.dev/quorate/internal/member"
)

func TestWritersThatRaceLeaveWholeFiles(t *testing.T) {
	authority, err := NewAuthority(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	dir := Dir(t.TempDir())
	for range 10 {
		authority = authority.Reissued()
		request := authority.Client(member.User{Name: member.Root}, true, Copied)
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				if err := dir.Provide(request, time.Now()); err != nil {
					t.Error(err)
				}
			})
		}
		if writers.Wait(); !request.MetBy(dir, time.Now()) {
			t.Fatal("the files are torn")
		}
	}
}
