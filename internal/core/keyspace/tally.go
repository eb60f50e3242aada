package keyspace

import (
	"cmp"
	"maps"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// ranked is how many of the largest and the busiest keys are named.
const ranked = 10

// Stored is one version of a key in a database. Hash stands for the key, which is not kept.
type Stored struct {
	Key             []byte
	Hash            uint64
	Revision, Bytes int64
	Deleted, Leased bool
}

// Tally adds up a database. It must be given the versions newest first: the first that it sees of a key is the live one.
type Tally struct {
	tree      tree
	compacted int64
	// newest is how many more bytes count as written last.
	newest           int64
	writes           map[uint64]uint32
	largest, busiest ranking
}

// NewTally counts under a prefix, in a database that was last compacted at a revision and has some bytes in use.
func NewTally(prefix member.Key, depth int, compacted, inUse int64) *Tally {
	return &Tally{tree: tree{root: node{prefix: prefix}, depth: depth}, compacted: compacted, newest: inUse / 10, writes: map[uint64]uint32{}}
}

// Keys is how many the tally remembers, which is what its memory grows with.
func (t *Tally) Keys() int { return len(t.writes) }

// Add takes a version of a key under the prefix.
func (t *Tally) Add(s Stored) {
	writes, seen := t.writes[s.Hash]
	amounts := member.Amounts{HistoryBytes: s.Bytes}
	if !seen && !s.Deleted {
		if amounts = (member.Amounts{Keys: 1, LiveBytes: s.Bytes}); s.Leased {
			amounts.LeasedKeys = 1
		}
		t.largest.offer(s, s.Bytes)
	}
	if s.Revision > t.compacted {
		writes, amounts.Writes = writes+1, 1
		t.busiest.offer(s, int64(writes))
	}
	newest := min(t.newest, s.Bytes)
	t.writes[s.Hash], t.newest = writes, t.newest-newest
	t.tree.add(s.Key, amounts, newest)
}

// Result has at most limit prefixes under each.
func (t *Tally) Result(limit int) *member.SpaceUse {
	use := &member.SpaceUse{Compacted: t.compacted, Tree: t.tree.holdings(limit), Grown: t.tree.grown(), Largest: []member.KeyUse{}, Busiest: []member.KeyUse{}}
	for _, r := range t.largest {
		use.Largest = append(use.Largest, member.KeyUse{Key: r.key, Bytes: r.score})
	}
	for _, r := range t.busiest {
		use.Busiest = append(use.Busiest, member.KeyUse{Key: r.key, Writes: r.score})
	}
	return use
}

// ranking has the highest score first.
type ranking []rank

type rank struct {
	key   member.Key
	hash  uint64
	score int64
}

func (r *ranking) offer(s Stored, score int64) {
	if len(*r) == ranked && score <= (*r)[ranked-1].score {
		return
	}
	i := slices.IndexFunc(*r, func(other rank) bool { return other.hash == s.Hash })
	if i < 0 {
		key := member.Key(s.Key[:min(len(s.Key), maxPrefix)])
		if len(key) < len(s.Key) {
			key += "…"
		}
		i, *r = len(*r), append(*r, rank{key: key, hash: s.Hash})
	}
	(*r)[i].score = score
	slices.SortStableFunc(*r, func(a, b rank) int { return cmp.Compare(b.score, a.score) })
	*r = (*r)[:min(len(*r), ranked)]
}

// maxUsers bounds a Writers.
const maxUsers = 1000

// Writers adds up requests by user.
type Writers struct {
	users map[member.UserName]*writer
	// nodes is shared by all their trees.
	nodes int
}

type writer struct {
	tree     tree
	requests int64
}

// Add takes a request. Of a transaction it counts the first branch that writes.
func (w *Writers) Add(request Request) {
	user := w.users[request.Author.User]
	if request.Author.LeaseEnded || user == nil && len(w.users) == maxUsers {
		return
	} else if user == nil {
		if user = (&writer{tree: tree{depth: 2}}); w.users == nil {
			w.users = map[member.UserName]*writer{}
		}
		w.users[request.Author.User] = user
	}
	ops := request.Then
	if len(ops) == 0 {
		ops = request.Else
	}
	user.requests, user.tree.nodes = user.requests+1, w.nodes
	for _, op := range ops {
		bytes := int64(len(op.Key) + op.Size)
		user.tree.add([]byte(op.Key), member.Amounts{LiveBytes: bytes}, bytes)
	}
	w.nodes = user.tree.nodes
}

// Result has the user with the most bytes first.
func (w *Writers) Result() []member.UserWrites {
	result := []member.UserWrites{}
	for _, name := range slices.Sorted(maps.Keys(w.users)) {
		user := w.users[name]
		result = append(result, member.UserWrites{User: name, Requests: user.requests, Bytes: user.tree.root.LiveBytes, Prefix: user.tree.grown().Prefix})
	}
	slices.SortStableFunc(result, func(a, b member.UserWrites) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return result
}
