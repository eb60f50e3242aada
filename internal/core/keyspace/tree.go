package keyspace

import (
	"cmp"
	"maps"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// Prefixes that are met beyond these bounds count towards their parent alone.
	maxChildren = 20_000
	maxNodes    = 100_000
	// maxShown bounds an answer. The upper levels have the first claim on it.
	maxShown = 1000
)

// tree adds up amounts by prefix.
type tree struct {
	root         node
	depth, nodes int
}

type node struct {
	prefix member.Key
	member.Amounts
	// newest are the bytes that were written last.
	newest   int64
	children map[member.Key]*node
}

func (t *tree) add(key []byte, amounts member.Amounts, newest int64) {
	for at, left := &t.root, t.depth; at != nil; left-- {
		at.Amounts, at.newest = combine(at.Amounts, amounts, 1), at.newest+newest
		if at.prefix == registry && at != &t.root { // It says nothing yet, so it is not counted as a level.
			left++
		}
		if left <= 0 {
			return
		}
		at = t.child(at, key[:nextLevel(key, len(at.prefix))])
	}
}

func (t *tree) child(parent *node, prefix []byte) *node {
	child := parent.children[member.Key(prefix)]
	if child != nil || len(prefix) == 0 || len(parent.children) >= maxChildren || t.nodes >= maxNodes && parent != &t.root {
		return child
	}
	if parent.children == nil {
		parent.children = map[member.Key]*node{}
	}
	child = &node{prefix: member.Key(prefix)}
	parent.children[child.prefix], t.nodes = child, t.nodes+1
	return child
}

func combine(a, b member.Amounts, sign int64) member.Amounts {
	return member.Amounts{
		Keys: a.Keys + sign*b.Keys, LiveBytes: a.LiveBytes + sign*b.LiveBytes, HistoryBytes: a.HistoryBytes + sign*b.HistoryBytes,
		LeasedKeys: a.LeasedKeys + sign*b.LeasedKeys, Writes: a.Writes + sign*b.Writes,
	}
}

func (n *node) ranked(by func(*node) int64) []*node {
	return slices.SortedFunc(maps.Values(n.children), func(a, b *node) int { return cmp.Or(cmp.Compare(by(b), by(a)), cmp.Compare(a.prefix, b.prefix)) })
}

// holdings keeps the largest children of each prefix.
func (t *tree) holdings(limit int) member.Holding {
	type place struct {
		from *node
		to   *member.Holding
	}
	var root member.Holding
	for queue, room := []place{{&t.root, &root}}, maxShown; len(queue) > 0; queue = queue[1:] {
		from, to := queue[0].from, queue[0].to
		to.Prefix, to.Amounts = from.prefix, from.Amounts
		to.Kind, to.Namespace = kubernetesNames(from.prefix)
		children := from.ranked((*node).Bytes)
		if children = children[:min(len(children), limit, room)]; len(children) == 0 {
			continue
		}
		to.Children, to.Rest, room = make([]member.Holding, len(children)), from.Amounts, room-len(children)
		for i, child := range children {
			to.Rest, queue = combine(to.Rest, child.Amounts, -1), append(queue, place{child, &to.Children[i]})
		}
	}
	return root
}

// grown follows the newest bytes down, for as long as one child has most of them.
func (t *tree) grown() member.Growth {
	at := &t.root
	for len(at.children) > 0 {
		first := at.ranked(func(n *node) int64 { return n.newest })[0]
		if 2*first.newest <= at.newest {
			break
		}
		at = first
	}
	if at.prefix == "" {
		return member.Growth{}
	}
	return member.Growth{Prefix: at.prefix, Bytes: at.Bytes()}
}
