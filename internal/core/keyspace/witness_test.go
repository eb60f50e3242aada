package keyspace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

func put(index uint64, user member.UserName, key member.Key, value uint64) Request {
	return Request{Index: index, Author: member.Author{User: user}, Then: []Op{{Key: key, Hash: value}}}
}

func heard(requests ...Request) *Witness {
	w := NewWitness(Mark{Revision: 1, Index: 10})
	for _, request := range requests {
		w.Hear(request)
	}
	return w
}

func TestNames(t *testing.T) {
	putA, deleteA := []Op{{Key: "a", Hash: 1}}, []Op{{Key: "a", Delete: true}}
	deletion := Request{Index: 11, Author: member.Author{User: "ann"}, Then: []Op{{Key: "", End: "\x00", Delete: true}}}
	revocation := func(index uint64, user member.UserName) Request {
		return Request{Index: index, Author: member.Author{User: user, LeaseEnded: true}}
	}
	for name, test := range map[string]struct {
		requests []Request
		made     []Op
		want     member.Author
	}{
		"a failed request with another value": {[]Request{put(11, "bob", "a", 2), put(12, "ann", "a", 1)}, putA, member.Author{User: "ann"}},
		"the same request from two users":     {[]Request{put(11, "bob", "a", 1), put(12, "ann", "a", 1)}, putA, member.Author{}},
		"an entry that a new leader replaced": {[]Request{put(11, "bob", "a", 1), put(11, "ann", "a", 1)}, putA, member.Author{User: "ann"}},
		"an entry before the mark":            {[]Request{put(10, "bob", "a", 1), put(11, "ann", "a", 1)}, putA, member.Author{User: "ann"}},
		"a WAL that begins too late":          {[]Request{put(12, "bob", "a", 1)}, putA, member.Author{}},
		"an unlock, and the end of its lease": {[]Request{deletion, revocation(12, "ann")}, deleteA, member.Author{User: "ann"}},
		"a deletion, and an expiry beside it": {[]Request{deletion, revocation(12, "")}, deleteA, member.Author{}},
		"an expiry":                           {[]Request{revocation(11, "")}, deleteA, member.Author{LeaseEnded: true}},
	} {
		if got := heard(test.requests...).Name([]Revision{{2, test.made}}); got[0] != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got[0], test.want)
		}
	}
}

func TestAWitnessThatFallsBehindGivesUp(t *testing.T) {
	w := heard()
	for index := range uint64(maxHeld / requestSize) {
		w.Hear(put(11+index, "ann", "a", 1))
	}
	if !w.Lost() || w.held > maxHeld+1000 {
		t.Errorf("it holds %d bytes, and Lost is %t", w.held, w.Lost())
	}
}

// Few keys and values make for many requests that look alike. Any of them may fail, the log trails the WAL by any
// distance, and another witness may take over at any mark.
func TestNoNameIsEverWrong(t *testing.T) {
	var named, all int
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, wal, pending, truth := heard(), []Request{}, []Revision{}, map[int64]member.UserName{}
		for index := uint64(11); index < 200; index++ {
			request := put(index, member.UserName(fmt.Sprint("user", random.IntN(3))), member.Key(fmt.Sprint(random.IntN(3))), random.Uint64N(3))
			made := request.Then
			if random.IntN(4) == 0 {
				request.Else = []Op{{Key: "0", End: "2", Delete: true}}
				made = [][]Op{made, {{Key: "1", Delete: true}}}[random.IntN(2)]
			}
			if w.Hear(request); random.IntN(3) > 0 {
				number := int64(len(truth) + 2)
				pending, truth[number] = append(pending, Revision{number, made}), request.Author.User
			}
			if wal = append(wal, request); random.IntN(10) > 0 {
				continue
			}
			batch := pending[:random.IntN(len(pending)+1)]
			for i, author := range w.Name(batch) {
				if all++; author.User != "" {
					named++
				}
				if want := truth[batch[i].Number]; author.User != want && author.User != "" || w.Lost() {
					t.Fatalf("seed %d: revision %d is %s's, and was given to %q", seed, batch[i].Number, want, author.User)
				}
			}
			if pending = slices.Clone(pending[len(batch):]); random.IntN(3) == 0 {
				w = NewWitness(w.Mark())
				for _, request := range wal {
					w.Hear(request)
				}
			}
		}
	}
	if named < all/10 {
		t.Errorf("only %d of %d revisions were named", named, all)
	}
}
