package ledger

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
)

func stored(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{key: text}}
}

func TestFormatOneStaysReadable(t *testing.T) {
	l, err := Decode(stored(`{"format":1,"founding":{"token":"t"},"nextOrdinal":4,"homes":[{"name":"main-3","zone":"a","claim":"uid","retiring":true}]}`))
	if want := (plan.Entry{Name: "main-3", Zone: "a", Claim: "uid", Retiring: true}); err != nil || l.Founding.Token != "t" || l.NextOrdinal != 4 || *l.Home("main-3") != want {
		t.Errorf("read %+v, %v", l, err)
	}
}

func TestALedgerThatCannotBeReadIsNeverTakenForAnEmptyOne(t *testing.T) {
	for text, says := range map[string]string{"": "restore it", "{}": "restore it", `{"format":1,"homes":3}`: "restore it", `{"format":2,"homes":3}`: "has format 2"} {
		if _, err := Decode(stored(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestRebuildReusesNoNameAndRevivesNoOldClaim(t *testing.T) {
	claim := func(name, of, setAside string) corev1.PersistentVolumeClaim {
		return corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{manifest.LabelMember: of, manifest.LabelSetAside: setAside}}}
	}
	l := Rebuild([]corev1.PersistentVolumeClaim{
		claim("main-10", "main-10", ""), claim("main-2", "main-2", ""), claim("main-11", "main-11", "true"), claim("a-copy", "main-50", ""),
	})
	if got := fmt.Sprint(len(l.Homes), " ", l.Homes[0].Name, " ", l.Homes[1].Name, " ", l.NextOrdinal); got != "2 main-2 main-10 12" {
		t.Errorf("rebuilt %+v", l)
	}
}
