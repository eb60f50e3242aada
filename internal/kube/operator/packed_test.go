package operator

import (
	"bytes"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAnObjectComesBackWholeHoweverItDiffersFromTheFirst(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	sizes := []int{0, 5, 900, 70_000, len(noise)}
	for _, first := range sizes {
		pack := new(packer).pack
		for _, size := range append([]int{first}, sizes...) {
			item, err := pack(&corev1.Secret{Data: map[string][]byte{"key": noise[:size]}})
			if err != nil {
				t.Fatal(err)
			}
			var got corev1.Secret
			if err := unpack(item, &got); err != nil || !bytes.Equal(got.Data["key"], noise[:size]) {
				t.Errorf("after a first of %d bytes, %d come back as %d: %v", first, size, len(got.Data["key"]), err)
			}
			if p, _ := item.(*packed); size == 900 && first == 900 && cap(p.wire) > 90 {
				t.Errorf("one that is like the first takes %d bytes", cap(p.wire))
			}
		}
	}
}
