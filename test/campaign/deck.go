package campaign

import (
	"math/rand/v2"
	"slices"
)

// deck deals each card once before it deals any twice, so that a short campaign has every kind.
type deck[T any] struct {
	random    *rand.Rand
	all, left []T
}

// newDeck has numbers of its own, so that its order depends on the seed alone.
func newDeck[T any](seed, stream uint64, cards []T) *deck[T] {
	return &deck[T]{random: rand.New(rand.NewPCG(seed, stream)), all: cards}
}

func (d *deck[T]) draw() T { return d.drawBut(func(T) bool { return false }) }

// drawBut leaves the barred cards for later.
func (d *deck[T]) drawBut(barred func(T) bool) T {
	allowed := func(card T) bool { return !barred(card) }
	if !slices.ContainsFunc(d.left, allowed) {
		fresh := slices.Clone(d.all)
		d.random.Shuffle(len(fresh), func(i, j int) { fresh[i], fresh[j] = fresh[j], fresh[i] })
		d.left = append(d.left, fresh...)
	}
	i := slices.IndexFunc(d.left, allowed)
	card := d.left[i]
	d.left = slices.Delete(d.left, i, i+1)
	return card
}
