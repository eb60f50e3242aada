//go:build e2e && soak

package local

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"quorate.dev/quorate/test/local"
)

func TestAnInspectionFindsAMemberWhoseKeysDiffer(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "")
	s.subject()
	agree, m := s.inspections()[0].Check, s.Status().Followers()[0]
	database := filepath.Join(s.disk(m), "etcd/member/snap/db")
	must(s.client.Put(s.Context(), "/key", "the right value"))
	local.Eventually(t, "the key to reach the file", func() bool { return bytes.Contains(must(os.ReadFile(database)), []byte("the right value")) })
	must(0, agree(t.Context()))

	s.Run("pause") // Otherwise the member might be replaced first.
	boot := s.powerOff(m)
	db := must(bbolt.Open(database, 0o600, &bbolt.Options{Timeout: local.Patience}))
	must(0, errors.Join(db.Update(func(tx *bbolt.Tx) error {
		keys := tx.Bucket([]byte("key"))
		revision, stored := keys.Cursor().Last()
		return keys.Put(revision, bytes.Replace(stored, []byte("right"), []byte("wrong"), 1))
	}), db.Close()))
	boot()
	if err := agree(t.Context()); err == nil || !strings.Contains(err.Error(), "different hashes") {
		t.Errorf("the inspection gave %v", err)
	}
}
