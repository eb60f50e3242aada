//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/core/member"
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

func TestLabMembersRecoverWithNoOperator(t *testing.T) {
	c := newCluster(t, "selfHosted: true")
	before, kept := c.status(), c.remember()
	startOperator := stopOperator(t)
	listed := meanwhile(t, func() error {
		err := c.hasEndpoints(c.Client(), 3)
		for _, m := range before.Members {
			err = errors.Join(err, c.hasEndpoints(m.Name, 1))
		}
		return err
	})
	etcd := c.dial()
	// The death of an agent takes its etcd and its container with it.
	for _, victim := range []string{"etcd", "quorate-agent"} {
		if killed := killEverywhere(t, victim); killed != 3 {
			t.Fatalf("killed %d of %s, want 3", killed, victim)
		}
		eventually(t, "every member to serve", func() error {
			err := put(etcd, "after", victim)
			for _, m := range before.Members {
				_, unready := fetch(t.Context(), m.ProbeURL+"/readyz")
				err = errors.Join(err, unready)
			}
			return err
		})
	}
	listed()

	// What the operator last stored is green, and must not be believed.
	output, err := c.try("quorate", "status")
	if contains(t, output, "the operator is not running", "Serving"); exitCode(err) != 1 {
		t.Errorf("status with no operator: %v, want exit code 1", err)
	}
	startOperator()
	c.awaitRestarted(before)
	kept()
}

func TestLabABootstrappingMemberIsReachableAndUnready(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	lonely := before.Members[0]
	var heals []func()
	for _, m := range before.Members[1:] {
		heals = append(heals, breakNode(t, m.Node, theLab.CutPeers, theLab.Heal))
	}
	_, err := theLab.KillProcesses(lonely.Node, "etcd")
	must(t, err)
	c.awaitState(lonely.Name, member.Bootstrapping)
	c.awaitEndpoints(c.Client(), 0)
	if podIsReady(c.pod(lonely.Name)) {
		t.Error("the pod of a bootstrapping member is ready")
	}
	peerAddress := strings.TrimPrefix(c.Address(member.Name(lonely.Name)).PeerURL(), "https://")
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(t.Context(), "tcp", peerAddress)
	must(t, err)
	must(t, conn.Close())
	output, err := c.try("quorate", "status")
	if contains(t, output, "Bootstrapping"); exitCode(err) != 2 {
		t.Errorf("status with no quorum: %v, want exit code 2", err)
	}

	for _, heal := range heals {
		heal()
	}
	c.awaitReady()
	c.expectRestarted(before, lonely.Name) // Lost quorum restarts nobody.
}

func TestLabKillingTheOperatorOnlyDelaysARollout(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	flow := c.traffic()
	oneDown := meanwhile(t, atMostOneDown(t.Context(), before.Members))
	c.restart()
	c.await("a member to drain", func(s status) bool { return s.ReadyReplicas == 2 })
	if killEverywhere(t, "quorate") == 0 {
		t.Fatal("no operator was killed")
	}
	order := restarted(before, c.awaitRestarted(before))
	oneDown()
	flow.expectClean()
	if order[2] != before.Leader {
		t.Errorf("restarted %v, though %s led", order, before.Leader)
	}
}

func TestLabUpgradingTheOperatorRestartsNoMember(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	next := *image + "-next"
	for _, node := range theLab.Nodes() {
		tag, err := theLab.Command(t.Context(), node.Name, "ctr", "--namespace=k8s.io", "images", "tag", "--force", *image, next)
		must(t, err)
		must(t, tag.Run())
	}
	untouched := meanwhile(t, c.samePods(before.Members...))
	must(t, installOperator("image.tag="+next[strings.LastIndex(next, ":")+1:]))
	awaitOldOperatorsGone(t)
	// Only the new operator can take up a spec that changes no member.
	c.patch("healing: {after: 1h}")
	c.awaitReady()
	untouched()
	c.expectRestarted(before)

	c.restart()
	updated := followers(before)[0].Name
	eventually(t, "the next update to bring the new agent", func() error {
		var pod corev1.Pod
		if err := c.read(updated+"-0", &pod); err != nil || pod.Spec.InitContainers[0].Image == next {
			return err
		}
		return errors.New("it has " + pod.Spec.InitContainers[0].Image)
	})
}
