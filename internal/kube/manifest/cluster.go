package manifest

import (
	"cmp"
	"encoding/json"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// The defaults.
const (
	DefaultEtcdRepository = "gcr.io/etcd-development/etcd"
	// DefaultUser is "nonroot" in etcd's base image.
	DefaultUser = 65532
	// DefaultDrainDelay covers the slowest way out of a Service: one readiness period, and then
	// kube-proxy's one second between updates.
	DefaultDrainDelay = 2 * time.Second
)

// Settings are the operator's choices for all its clusters. Changing one restarts no member: each
// takes it up when it is next updated.
type Settings struct {
	AgentImage     string
	EtcdRepository string
	// Domain is the Kubernetes cluster's DNS domain, for certificates.
	Domain string
	// User is the members' user and group ID. Zero leaves both to the platform, as OpenShift requires.
	User int64
	// OperatorNamespace is where a NetworkPolicy admits the operator from.
	OperatorNamespace string
	// ClusterIssuers names those that any tenant may have a CA from. "*" is all.
	ClusterIssuers []string
}

// Cluster renders the objects of one EtcdCluster.
type Cluster struct {
	Names
	Document *v1alpha1.EtcdCluster
	Settings Settings
	// Founding says which release members run now, on the way to the spec's. It may be nil.
	Founding *plan.ClusterRecord
}

// For returns the renderer of a document.
func For(document *v1alpha1.EtcdCluster, settings Settings) Cluster {
	return Cluster{Names: NamesOf(document.Namespace, document.Name), Document: document, Settings: settings}
}

// Template is what the agents run.
func (c Cluster) Template() member.Template {
	template := c.Founding.Template(resolve.Template(c.Document))
	if c.Document.Spec.DrainDelay == nil {
		template.DrainDelay = DefaultDrainDelay
	}
	return template
}

// Digest identifies all in the spec that takes a restart to change. It covers what the user wrote
// and not what is rendered from it, so no release of the operator can change it. New fields must be
// omitted when empty.
func (c Cluster) Digest() string {
	spec := &c.Document.Spec
	inputs := struct {
		Template   member.Digest        `json:"template"`
		NoDelay    bool                 `json:"noDelay,omitempty"`
		Image      v1alpha1.Image       `json:"image,omitzero"`
		ShareNodes bool                 `json:"shareNodes,omitempty"`
		Metadata   v1alpha1.PodMetadata `json:"metadata,omitzero"`
		Pod        map[string]any       `json:"pod,omitempty"`
		Restore    string               `json:"restore,omitempty"`
	}{
		Template: c.Founding.Template(resolve.Template(c.Document)).Digest(), NoDelay: spec.DrainDelay != nil && spec.DrainDelay.Duration == 0,
		Image: spec.Image, ShareNodes: spec.ShareNodes, Metadata: spec.PodTemplate.Metadata, Restore: c.restoreSecret(),
	}
	if raw := spec.PodTemplate.Spec; raw != nil {
		_ = json.Unmarshal(raw.Raw, &inputs.Pod) // Decoding evens out key order. Validate reports what does not decode.
	}
	return digest(inputs)
}

// Surroundings identifies what a member's pod takes from outside the revision. A pod that runs is
// never restarted for it; one that cannot run is.
func (c Cluster) Surroundings(zone member.Zone) string {
	var required member.Zone
	if c.pinned() {
		required = zone
	}
	return digest(struct {
		Agent, Etcd string
		User        int64
		Zone        member.Zone
	}{c.agentImage(), c.etcdImage(), c.Settings.User, required})
}

// Adopting reports whether the cluster has, or is about to have, members that Quorate does not run.
func (c Cluster) Adopting() bool {
	if c.Founding == nil {
		return c.Document.Spec.Adopt != nil
	}
	return c.Founding.Progress.Adopting
}

func (c Cluster) pinned() bool { return len(c.Document.Spec.Placement.Zones) > 0 }

func (c Cluster) agentImage() string {
	return cmp.Or(c.Document.Spec.Image.Agent, c.Settings.AgentImage)
}

func (c Cluster) etcdImage() string {
	image, version := c.Document.Spec.Image, c.Template().Version
	if image.Etcd != "" && version == c.Document.Spec.Version {
		return image.Etcd
	}
	return cmp.Or(image.Repository, c.Settings.EtcdRepository) + ":v" + version
}
