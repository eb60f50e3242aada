//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// endpoints counts the pods that a Service sends connections to.
func (c *cluster) endpoints(service string) (int, error) {
	var slices discoveryv1.EndpointSliceList
	err := kube.List(c.t.Context(), &slices, client.InNamespace(c.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service})
	counts := map[discoveryv1.AddressType]int{}
	for _, slice := range slices.Items {
		for _, endpoint := range slice.Endpoints {
			if *endpoint.Conditions.Ready {
				counts[slice.AddressType]++
			}
		}
	}
	return max(counts[discoveryv1.AddressTypeIPv4], counts[discoveryv1.AddressTypeIPv6]), err
}

func (c *cluster) hasEndpoints(service string, want int) error {
	count, err := c.endpoints(service)
	if err == nil && count != want {
		err = fmt.Errorf("the Service %s has %d endpoints, want %d", service, count, want)
	}
	return err
}

func (c *cluster) awaitEndpoints(service string, want int) {
	c.t.Helper()
	eventually(c.t, "endpoints", func() error { return c.hasEndpoints(service, want) })
}

func awaitOldOperatorsGone(t testing.TB) {
	t.Helper()
	eventually(t, "the old replicas to go", func() error {
		var pods corev1.PodList
		if err := kube.List(t.Context(), &pods, client.InNamespace(operatorNamespace)); err != nil || len(pods.Items) == 2 {
			return err
		}
		return fmt.Errorf("there are %d pods", len(pods.Items))
	})
}

func killEverywhere(t testing.TB, name string) (killed int) {
	t.Helper()
	for _, node := range theLab.Nodes() {
		count, err := theLab.KillProcesses(node.Name, name)
		must(t, err)
		killed += count
	}
	return killed
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}
