//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"quorate.dev/quorate/test/lab/internal/cgroup"
	"quorate.dev/quorate/test/lab/internal/machine"
)

// object is a JSON object in a configuration file whose Go types this module does not depend on.
type object = map[string]any

// The directories that a node keeps on disks of its own.
const (
	nodeStateDir = "/var/lib"
	nodeLogDir   = "/var/log"
)

// kubeletSysctls are the values without which a kubelet refuses to start.
var kubeletSysctls = map[string]string{
	"kernel/keys/root_maxbytes": "25000000",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
}

func (l *Lab) machineFile(h host) string { return l.home.run(h.name, "machine.json") }
func (l *Lab) resolvConf() string        { return l.home.run("resolv.conf") }

// configureClient describes a machine that runs only kube-proxy. It borrows
// the first node's name, because kube-proxy waits 30 s for a Node of its own.
func (l *Lab) configureClient() error {
	domain := l.shape.Domain
	resolver := fmt.Appendf(nil, "nameserver %s\nsearch svc.%s %s\noptions ndots:5\n", ipv4.address(controlHost), domain, domain)
	return errors.Join(
		writeFile(l.resolvConf(), resolver),
		writeJSON(l.machineFile(clientHost), machine.Spec{
			Hostname: Client,
			Services: []machine.Service{l.kubeProxy(clientHost, nodeName(1))},
		}),
	)
}

// configureNode makes a node's disks, cgroup and configuration.
func (l *Lab) configureNode(h host) error {
	dir := l.home.run(h.name)
	binds := []machine.Bind{
		{Source: filepath.Join(dir, "lib"), Target: nodeStateDir},
		{Source: filepath.Join(dir, "log"), Target: nodeLogDir},
	}
	for _, bind := range binds {
		if err := os.MkdirAll(bind.Source, 0o755); err != nil {
			return fmt.Errorf("make the disk of %s: %w", h.name, err)
		}
	}
	plugins, err := cniPlugins()
	if err != nil {
		return err
	}
	containerdFile, kubeletFile := filepath.Join(dir, "containerd.toml"), filepath.Join(dir, "kubelet.json")
	spec := machine.Spec{
		Hostname: h.name,
		Binds:    append(binds, machine.Bind{Source: l.resolvConf(), Target: "/etc/resolv.conf"}),
		Sysctls:  kubeletSysctls,
		Services: []machine.Service{
			{Log: l.home.log(h.name + "-containerd"), Argv: []string{"containerd", "--config=" + containerdFile}},
			{Log: l.home.log(h.name + "-kubelet"), Argv: []string{
				l.home.tool("kubelet"), "--config=" + kubeletFile, "--kubeconfig=" + l.Kubeconfig(),
				"--node-ip=" + l.eachFamily(func(f family) string { return f.address(h) }),
				"--node-labels=topology.kubernetes.io/zone=" + zone(h.node),
				"--housekeeping-interval=1m", // nothing here reads container statistics
			}},
			l.kubeProxy(h, h.name),
		},
	}
	return errors.Join(
		cgroup.Create(l.home.prefix()+h.name),
		writeFile(containerdFile, fmt.Appendf(nil, containerdConfig, pauseImage, plugins, filepath.Join(dir, "cni"))),
		writeJSON(filepath.Join(dir, "cni", "lab.conflist"), l.cniConfig(h)),
		writeJSON(kubeletFile, l.kubeletConfig(h)),
		writeJSON(l.machineFile(h), spec),
	)
}

func (l *Lab) kubeProxy(h host, node string) machine.Service {
	return machine.Service{Log: l.home.log(h.name + "-kube-proxy"), Argv: []string{
		l.home.tool("kube-proxy"), "--kubeconfig=" + l.Kubeconfig(), "--hostname-override=" + node,
		"--cluster-cidr=" + l.eachFamily(func(f family) string { return f.allPods }),
		"--conntrack-max-per-core=0", // the table's size belongs to the host
		"--iptables-sync-period=10m", // changes still apply at once
		"--oom-score-adj=0",
	}}
}

// The opt plugin would write to the host's /opt. Lowering an OOM score takes
// CAP_SYS_RESOURCE, which sandboxes often withhold.
const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q
  disable_apparmor = true
  restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = %q
  conf_dir = %q
`

func (l *Lab) cniConfig(h host) object {
	var ranges [][]object
	var routes, plugins []object
	for _, f := range l.families() {
		ranges = append(ranges, []object{{"subnet": f.pods(h)}})
		routes = append(routes, object{"dst": f.everywhere})
	}
	if l.shape.DualStack {
		// Duplicate address detection would slow each pod's start. The tuning
		// plugin refuses to be first in a chain, so loopback goes before it.
		plugins = []object{
			{"type": "loopback"},
			{"type": "tuning", "sysctl": object{"net.ipv6.conf.default.accept_dad": "0"}},
		}
	}
	plugins = append(plugins, object{"type": "ptp", "ipam": object{"type": "host-local", "ranges": ranges, "routes": routes}})
	return object{"cniVersion": "1.0.0", "name": "lab", "plugins": plugins}
}

func (l *Lab) kubeletConfig(h host) object {
	return object{
		"apiVersion":     "kubelet.config.k8s.io/v1beta1",
		"kind":           "KubeletConfiguration",
		"authentication": object{"anonymous": object{"enabled": true}, "webhook": object{"enabled": false}},
		"authorization":  object{"mode": "AlwaysAllow"},
		"cgroupRoot":     "/" + l.home.prefix() + h.name,
		"clusterDNS":     []string{ipv4.address(controlHost)},
		"clusterDomain":  l.shape.Domain,
		"resolvConf":     "",
		// This gate lets a kubelet carry on when it may not lower its OOM score or raise its limits.
		"featureGates": object{"KubeletInUserNamespace": true},
		"oomScoreAdj":  0,
		"failSwapOn":   false,
		// A full disk on the host must not evict pods or delete images that cannot be pulled again.
		"evictionHard":                object{"nodefs.available": "0%", "imagefs.available": "0%"},
		"imageGCHighThresholdPercent": 100,
		// Measuring disk use and watching iptables cost CPU that the tests need.
		"localStorageCapacityIsolation": false,
		"makeIPTablesUtilChains":        false,
		"volumeStatsAggPeriod":          "1h",
		"cpuManagerReconcilePeriod":     "1h",
		// The default is a directory that the kubelet would make in the host's /usr.
		"volumePluginDir": "/var/lib/kubelet/flexvolume",
	}
}
