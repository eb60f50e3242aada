package hostdir

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/hosts/register"
)

func TestASpecOverTheLimitIsRefusedAndTheRecordKept(t *testing.T) {
	document, record := &v1alpha1.EtcdCluster{}, &register.Record{}
	document.Name = "main"
	document.Spec.Default()
	prefixes := slices.Repeat([]v1alpha1.Permission{{Prefix: strings.Repeat("p", 256)}}, 32)
	for i := range 100 {
		before := record.Generation
		document.Spec.Auth.Users = append(document.Spec.Auth.Users, v1alpha1.User{Name: fmt.Sprint("user-", i), Permissions: prefixes})
		if _, err := storeDocument(record, document); err != nil {
			if size := len(record.Document); !strings.Contains(err.Error(), "over 512 KiB") || record.Generation != before || size < 500<<10 || size > 512<<10 {
				t.Errorf("after %d bytes: %v", size, err)
			}
			return
		}
	}
	t.Errorf("a spec of %d bytes was stored", len(record.Document))
}
