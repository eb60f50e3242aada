package keyspace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

func tallyOf(depth int, keys ...string) *Tally {
	tally := NewTally("", depth, 0, int64(100*len(keys)))
	for i, key := range keys {
		tally.Add(Stored{Key: []byte(key), Hash: uint64(i), Revision: 1, Bytes: 100})
	}
	return tally
}

func TestKubernetesReadsAsKindsAndNamespaces(t *testing.T) {
	use := tallyOf(2, "/registry/pods/prod/a", "/registry/minions/n", "/registry/services/specs/prod/s", "/registry/example.com/widgets/prod/w", "/registry/x.y/z").Result(10)
	var got []string
	for _, h := range Largest(use.Tree, 100) {
		got = append(got, fmt.Sprint(h.Kind, " ", h.Namespace))
	}
	slices.Sort(got)
	if want := " ,nodes ,pods ,pods prod,services ,services prod,widgets.example.com ,widgets.example.com prod,x.y "; strings.Join(got, ",") != want {
		t.Errorf("got %q, want %q", strings.Join(got, ","), want)
	}
}

func TestATreeIsBoundedAndLosesNothing(t *testing.T) {
	var keys []string
	for i := range maxChildren + 500 {
		keys = append(keys, fmt.Sprintf("/sessions/%d/key", i))
	}
	use := tallyOf(2, append(keys, "/late/key", "/"+strings.Repeat("x", 1<<20)+"/key")...).Result(5000)
	sessions := use.Tree.Children[0]
	if shown := len(Largest(use.Tree, 5000)); shown != maxShown || sessions.Keys != int64(len(keys)) || sessions.Rest.Keys != int64(len(keys)-len(sessions.Children)) {
		t.Errorf("%d prefixes are shown, and %s has %+v with the rest %+v", shown, sessions.Prefix, sessions.Amounts, sessions.Rest)
	}
	if len(use.Tree.Children) != 2 || use.Tree.Rest.Keys != 1 {
		t.Errorf("the root has %d children, and the rest %+v", len(use.Tree.Children), use.Tree.Rest)
	}
}

func TestWhatGrewIsNotWhatIsLargest(t *testing.T) {
	newestFirst := slices.Concat(slices.Repeat([]string{"/logs/web/key"}, 20), slices.Repeat([]string{"/old/key"}, 80))
	if got := tallyOf(2, newestFirst...).Result(1).Grown; got != (member.Growth{Prefix: "/logs/web/", Bytes: 2000}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnUndoDeletesFirstAndBringsOwnersBackBeforeWhatTheyOwn(t *testing.T) {
	past := State{"a-pod": {Created: 9, Modified: 9}, "z-namespace": {Created: 3, Modified: 3}, "lock": {Created: 4, Modified: 4, Lease: 7}, "same": {Modified: 5, Hash: 1}}
	now := State{"new": {Created: 20, Modified: 20}, "session": {Modified: 21, Lease: 8}, "same": {Modified: 22, Hash: 1}}
	if keys, leased := Undo(past, now, false); fmt.Sprint(keys, leased) != "[new z-namespace a-pod] 2" {
		t.Errorf("got %v and %d leased", keys, leased)
	}
	keys, leased := Undo(past, now, true)
	if fmt.Sprint(keys, leased) != "[new session z-namespace lock a-pod] 0" {
		t.Errorf("with leases, got %v and %d leased", keys, leased)
	}
	if full := (Room{InUse: 99, Quota: 100, Alarmed: true}); full.Check(past, keys) == nil || full.Check(past, keys[:2]) != nil {
		t.Error("a full database must take deletions, and no puts")
	}
}

func FuzzKeysStayTextAndComeBack(f *testing.F) {
	for _, seed := range []string{"/a", "\xff\n\x1b[31m", `\"`, `"\x41`, "\u202e'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, key string) {
		text := member.Key(key).String()
		if back, err := member.ParseKey(text); err != nil || string(back) != key || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
			t.Fatalf("%q is shown as %q, and read back as %q: %v", key, text, string(back), err)
		}
	})
}

func TestAnAbandonedUndoNamesAllThatHasChangedSince(t *testing.T) {
	past := State{"done": {Modified: 2, Hash: 1}, "due": {Modified: 3, Hash: 1}, "lost later": {Modified: 4, Hash: 1}}
	baseline := State{"done": {Modified: 5}, "due": {Modified: 6}, "lost later": past["lost later"]}
	now := State{"done": {Modified: 7, Hash: 1}, "due": baseline["due"], "made later": {Modified: 9}}
	if got := fmt.Sprint(Resume(past, baseline, now, false)); got != "[due] [done] [lost later made later]" {
		t.Errorf("got %s", got)
	}
}
