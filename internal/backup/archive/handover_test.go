package archive

import (
	"bytes"
	"errors"
	"testing"
)

func FuzzFinal(f *testing.F) {
	f.Add([]byte(`{"revision":7,"compacted":2,"index":9,"buckets":{"lease":[{"k":"AQ==","v":"Ag=="}]}}`))
	f.Add([]byte(`{"buckets":{"lease":[{"k":1}]}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		if final, err := ParseFinal(bytes.NewReader(content)); err != nil && (!errors.Is(err, ErrDamaged) || final.Buckets != nil) {
			t.Errorf("it gives %+v with %v", final, err)
		}
	})
}

func FuzzLastIn(f *testing.F) {
	history := History{Lineage: "0123456789ab", ID: "0123456789ab"}
	f.Add(history.Key(Object{Kind: KindLog, First: 2, Last: 70}))
	f.Add(history.Key(Object{Kind: KindSnapshot, First: 9, Last: 9}))
	f.Add("")
	f.Fuzz(func(t *testing.T, key string) {
		last := LastIn(key)
		if _, object, ok := ParseKey(key); last < 0 || ok && (object.Kind == KindLog || object.Kind == KindSnapshot) && last != object.Last {
			t.Errorf("%q ends at %d, and not at %d", key, object.Last, last)
		}
	})
}
