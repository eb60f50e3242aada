package campaign

import (
	"slices"
	"testing"
)

func TestADeckDealsEveryCardAndKeepsABarredOneForLater(t *testing.T) {
	d := newDeck(1, 1, []int{1, 2, 3})
	var dealt []int
	for range 4 {
		dealt = append(dealt, d.drawBut(func(card int) bool { return card == 3 }))
	}
	dealt = append(dealt, d.draw(), d.draw())
	if slices.Contains(dealt[:4], 3) || !slices.Equal(slices.Sorted(slices.Values(dealt)), []int{1, 1, 2, 2, 3, 3}) {
		t.Errorf("it dealt %v", dealt)
	}
}
