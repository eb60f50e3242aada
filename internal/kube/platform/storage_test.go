package platform

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"quorate.dev/quorate/internal/core/member"
)

func TestWhichStorageChangesNeedANewVolume(t *testing.T) {
	classes := []storagev1.StorageClass{
		parse[storagev1.StorageClass](t, "metadata: {name: elastic}, allowVolumeExpansion: true"),
		parse[storagev1.StorageClass](t, "metadata: {name: fixed, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}"),
	}
	// Every claim has 4Gi, and the database 1Gi.
	for _, test := range []struct {
		has, askedFor, storage string
		misfit                 string
		refused                bool
	}{
		{"elastic", "elastic", "className: elastic, size: 8Gi", "", false},
		{"fixed", "", "size: 8Gi", "cannot be expanded to 8Gi", false},
		{"elastic", "elastic", "className: fixed, size: 4Gi", `has the class "elastic", not "fixed"`, false},
		{"elastic", "", "size: 4Gi", "", false}, // The default class has changed since.
		{"elastic", "elastic", "size: 4Gi", `not "fixed"`, false},
		{"fixed", "", "size: 3Gi", "cannot shrink to 3Gi", false},
		{"fixed", "", "size: 2Gi", "", true},
	} {
		claim := parse[corev1.PersistentVolumeClaim](t, "metadata: {annotations: {quorate.dev/class: '"+test.askedFor+"'}}, status: {phase: Bound}, "+
			"spec: {storageClassName: "+test.has+", resources: {requests: {storage: 4Gi}}}")
		s := snapshotOf(t, "storage: {"+test.storage+"}")
		s.classes, s.homes = classes, []*home{{claim: &claim}}
		s.chooseClaimSize([]*member.Report{nil, {Database: member.Database{DBSize: 1 << 30}}})
		misfit := s.misfit(s.homes[0])
		if !strings.Contains(misfit, test.misfit) || test.misfit == "" && misfit != "" || (s.blockers != nil) != test.refused {
			t.Errorf("%+v: the misfit is %q, and the blockers %v", test, misfit, s.blockers)
		}
	}
}
