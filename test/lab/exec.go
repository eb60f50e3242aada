//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"quorate.dev/quorate/test/lab/internal/daemon"
)

// Command prepares argv to run on Client, Control or a node, with KUBECONFIG
// and QUORATE_LAB set, and the lab's kubectl and helm first on PATH.
//
// On a node it sees that node's processes and mounts, starts in /, and dies
// with the node. Elsewhere only the network and the DNS resolver change.
func (l *Lab) Command(ctx context.Context, where string, argv ...string) (*exec.Cmd, error) {
	h, err := pickHost(l.hosts(), where)
	if err != nil {
		return nil, err
	}
	if len(argv) == 0 {
		return nil, errors.New("no command to run")
	}
	if h.node > 0 {
		pid, err := l.initPID(where)
		if err != nil {
			return nil, err
		}
		argv = append([]string{"nsenter", fmt.Sprint("--target=", pid), "--net", "--mount", "--pid", "--uts", "--ipc", "--"}, argv...)
	} else {
		// The mount is in a namespace of the command's own, so the host's file is untouched.
		const withResolver = `mount --bind "$0" /etc/resolv.conf && exec "$@"`
		argv = append([]string{"unshare", "--mount", "--propagation=slave", "sh", "-c", withResolver, l.resolvConf()}, argv...)
		argv = l.home.namespace(where).Wrap(argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = l.environment()
	return cmd, nil
}

func (l *Lab) environment() []string {
	own := map[string]string{
		"KUBECONFIG": l.Kubeconfig(),
		HomeVariable: string(l.home),
		"PATH":       l.home.run("bin") + ":" + os.Getenv("PATH") + ":" + daemon.Path,
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		_, replaced := own[key]
		// No proxy can be reached from the lab.
		return replaced || slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy"}, strings.ToLower(key))
	})
	for key, value := range own {
		env = append(env, key+"="+value)
	}
	return env
}
