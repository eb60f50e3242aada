package member

// ConfigFormat is the version of Config that this release writes and reads.
const ConfigFormat = 1

// ConfigVariable is the environment variable from which an agent reads its Config as JSON, when it is
// given no file.
const ConfigVariable = "QUORATE_AGENT_CONFIG"

// Config tells an agent who it is. It lives outside the data directory, and so outlives a wiped disk.
type Config struct {
	Format int  `json:"format"`
	Name   Name `json:"name"`
	// Address is how peers and clients reach the member.
	Address Address `json:"address"`
	// Names are further names by which clients reach a host, for the certificates that it renews.
	Names []string `json:"names,omitempty"`
	// ListenHost is the IP address to bind. Empty binds all, in both families.
	ListenHost string `json:"listenHost,omitempty"`
	// DataDir holds all that the member stores.
	DataDir string `json:"dataDir"`
	// RunDir is a writable directory for etcd's private sockets.
	RunDir string `json:"runDir"`
	// CertDir holds the files that package pki names.
	CertDir string   `json:"certDir"`
	Etcd    Binaries `json:"etcd"`
	// Template is set where the platform fixes it for the agent's lifetime, as a pod does.
	// On hosts it is nil: templates come with orders, and the agent keeps the cluster's record.
	Template *Template `json:"template,omitempty"`
	// RecordFile is a file with the cluster's record, from which a host with an empty disk finds the others.
	RecordFile string `json:"seed,omitempty"`
}

// Binaries says where etcd is.
type Binaries struct {
	// Dir holds VERSION/etcd for each version. It is tried first.
	Dir string `json:"dir,omitempty"`
	// Command runs etcd at Version.
	Command []string `json:"command,omitempty"`
	Version string   `json:"version,omitempty"`
}
