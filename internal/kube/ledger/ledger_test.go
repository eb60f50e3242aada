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
	for text, says := range map[string]string{"": "restore it", "{}": "restore it", `{"format":1,"homes":3}`: "restore it", `{"format":3,"homes":3}`: "has format 3"} {
		if _, err := Decode(stored(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestALaterReleasesLedgerIsShownAndNeverRewritten(t *testing.T) {
	for text, says := range map[string]string{
		`{"format":2,"nextOrdinal":4,"homes":[{"name":"main-3","later":true}]}`: `"later"`,
		`{"format":2,"nextOrdinal":4,"specNeeds":["Exact","Later"]}`:            "needs [Later]",
	} {
		kept := stored(text)
		l, err := Decode(kept)
		if err != nil || l.NextOrdinal != 4 || !strings.Contains(fmt.Sprint(l.Unknown()), says) {
			t.Errorf("%s: read %+v, %v", text, l, err)
		}
		if err := l.Encode(kept); err == nil || kept.Data[key] != text {
			t.Errorf("%s became %s, %v", text, kept.Data[key], err)
		}
	}
}

func TestTheFirstReleaseCanOpenALedgerUnlessItHasNeeds(t *testing.T) {
	for text, want := range map[string]string{`{"format":1,"specNeeds":["Exact"]}`: `"format":2`, `{"format":2}`: `"format":1`} {
		kept := stored(text)
		l, err := Decode(kept)
		if err != nil || l.Encode(kept) != nil || !strings.Contains(kept.Data[key], want) {
			t.Errorf("%s became %s, %v", text, kept.Data[key], err)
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
