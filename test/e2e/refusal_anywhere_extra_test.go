//go:build e2e && anywhere && !ci && linux

package e2e

import (
	"testing"
)

func TestAPodThatCannotBePlacedShowsWhy(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	noNode, noClass := namespace.named("no-node"), namespace.named("no-class")
	noNode.apply("replicas: 1, podTemplate: {spec: {nodeSelector: {pool: none}}}")
	noClass.apply("replicas: 1, storage: {className: none}")
	noNode.awaitWait("didn't match Pod's node affinity/selector")
	noClass.awaitWait(`its claim is not bound: storageclass.storage.k8s.io "none" not found`)
	noNode.apply("replicas: 1")
	noClass.apply("replicas: 1")
	noNode.awaitReady()
	noClass.awaitReady()
}
