package v1alpha1

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The defaults.
const (
	DefaultName        = "main"
	DefaultReplicas    = 3
	DefaultVersion     = "3.7.4"
	DefaultStorageSize = "10Gi"
	DefaultHealAfter   = 10 * time.Minute
)

// Default fills in what was left out and gives equal clusters one spelling. Call Validate first:
// two spellings of one flag would be merged here.
func (s *EtcdClusterSpec) Default() {
	s.defaultHosts()
	if s.Replicas == nil {
		s.Replicas = new(int32(DefaultReplicas))
	}
	if s.Version = strings.TrimPrefix(s.Version, "v"); s.Version == "" {
		s.Version = DefaultVersion
	}
	if s.TLS.Client == "" {
		s.TLS.Client = ClientTLSMutual
	}
	if s.Storage.Size == nil {
		s.Storage.Size = new(resource.MustParse(DefaultStorageSize))
	}
	if s.Healing.Enabled == nil {
		s.Healing.Enabled = new(true)
	}
	if s.Healing.After == nil {
		s.Healing.After = &metav1.Duration{Duration: DefaultHealAfter}
	}
	s.Etcd.defaultFlags()
}
