# The Kubernetes platform: generated files, the image, and the tests that need the lab.

CRD := deploy/chart/files/quorate.dev_etcdclusters.yaml
GENERATED := api/v1alpha1/zz_generated.deepcopy.go $(CRD) deploy/install.yaml
GENERATOR_SUM := tools/controller-gen/generated.sum
generator_sum = cat $(sort $(filter-out %_test.go,$(wildcard api/v1alpha1/*.go)) $(GENERATED)) tools/controller-gen/go.mod | git hash-object --stdin

IMAGE ?= quorate.dev/quorate:$(shell sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)
IMAGE_ARCH ?= $(shell go env GOARCH)
LAB := bin/lab
# Passed to the test binary, as in `make e2e E2E_FLAGS="-test.run=Drain"`.
E2E_FLAGS ?=

.PHONY: generate check-generated manifest image lab e2e-programs e2e-kubernetes e2e-long e2e-oldest e2e-oldest-lab e2e-kubeconfig compat-kubernetes soak-kubernetes bench-kubernetes bench-fleet

generate: ## Write the deep-copy functions and the CRD from api/
	cd tools/controller-gen && CGO_ENABLED=0 go build -o ../../bin/controller-gen sigs.k8s.io/controller-tools/cmd/controller-gen
	bin/controller-gen object crd paths=./api/... output:crd:dir=$(dir $(CRD))
	{ cat $(CRD); echo ---; sed -n '/^# Source: /,$$p' deploy/install.yaml; } > bin/install.yaml
	mv bin/install.yaml deploy/install.yaml
	$(generator_sum) > $(GENERATOR_SUM)

# The generator takes a minute to build, so it runs only if its inputs or outputs differ from its last run's.
check-generated: ## Fail if `make generate` would change a file
	@[ "$$($(generator_sum))" = "$$(cat $(GENERATOR_SUM))" ] || { \
		before=$$(cat $(GENERATED) | git hash-object --stdin) && $(MAKE) -f $(firstword $(MAKEFILE_LIST)) generate && \
		[ "$$before" = "$$(cat $(GENERATED) | git hash-object --stdin)" ] || \
		{ echo "generated files were out of date: commit what \`make generate\` wrote" >&2; exit 1; }; }

manifest: ## Write deploy/install.yaml from the chart; needs helm
	{ cat $(CRD); echo ---; printf '# Source: the Makefile\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: quorate\n' && \
		helm template quorate deploy/chart --namespace quorate --kube-version 1.34.0 \
		$(patsubst %,--show-only templates/%,$(filter-out crd.yaml monitoring.yaml,$(notdir $(wildcard deploy/chart/templates/*.yaml)))); } > bin/install.yaml
	mv bin/install.yaml deploy/install.yaml

image: ## Write dist/quorate-image.tar, named $(IMAGE), with no Docker daemon
	CGO_ENABLED=0 GOOS=linux GOARCH=$(IMAGE_ARCH) go build -buildvcs=false -ldflags=-s -o bin/linux-$(IMAGE_ARCH)/ ./cmd/...
	CGO_ENABLED=0 go run ./deploy/image -name $(IMAGE) -arch $(IMAGE_ARCH) -programs bin/linux-$(IMAGE_ARCH)

lab: image
	CGO_ENABLED=0 go build -buildvcs=false -o $(LAB) ./test/lab/cmd/lab
	$(LAB) setup

e2e-programs: lab $(GOTESTSUM)

# in_lab compiles the tests of test/$(2) with the tags $(3), starts a lab with the flags $(1), and runs the go test
# command $(4) on its client, with the flags $(5). It keeps the logs of a failure in dist/lab-logs.
# A domain other than cluster.local shows that nothing assumes it.
define in_lab
CGO_ENABLED=0 go test -vet=off $(call tags,$(3)) -c -o bin/$(2).test ./test/$(2)
$(LAB) down
trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; \
	$(LAB) up --domain lab.test $(1) && $(LAB) import dist/quorate-image.tar && \
	$(4) -exec '$(CURDIR)/$(LAB) exec client' ./test/$(2) -quorate ../../bin/linux-$(IMAGE_ARCH)/quorate $(5) $(E2E_FLAGS) || \
	{ rm -rf dist/lab-logs; $(LAB) logs dist/lab-logs; exit 1; }
endef
# These take the lab's flags, the tier's tags or the package, and the tests' flags.
e2e_in_lab = $(call in_lab,$(1),e2e,e2e $(2),$(call verbose_test,e2e $(2)) -parallel=3,-image $(IMAGE) $(3))
bench_in_lab = $(call in_lab,$(1),$(2),e2e bench,CGO_ENABLED=0 go test -vet=off $(call tags,e2e bench) -v -timeout=2h -bench=. -benchtime=1x,$(3))

e2e-kubernetes: e2e-programs ## Test the operator on real kubelets; needs root
	$(call e2e_in_lab,,anywhere lab,-timeout=12m)

e2e-long: e2e-programs ## The Kubernetes scenarios that take too long for e2e, over IPv6; needs root
	$(LAB) setup --etcd 3.6.17
	$(call e2e_in_lab,--ipv6-first,long,-timeout=45m)

e2e-oldest: ## Install the chart on the oldest Kubernetes that it promises, and pass a drill there; needs root
	QUORATE_LAB_KUBERNETES=1.30.3 QUORATE_LAB="$${TMPDIR:-/tmp}/quorate-lab-oldest" \
		$(MAKE) e2e-oldest-lab

e2e-oldest-lab: e2e-programs
	$(call e2e_in_lab,,anywhere lab long,-timeout=12m -run='Drill|InvalidSpec|Retain')

compat-kubernetes: e2e-programs minio
	CGO_ENABLED=0 go run ./test/compat/baseline/image > bin/baseline-tree
	$(call e2e_in_lab,,compat,-timeout=20m -minio $(MINIO_DIR)/minio -baseline "$$(cat bin/baseline-tree)")

soak-kubernetes: e2e-programs minio ## Strike a cluster in the lab with 64 faults; SEED=2 E2E_FLAGS=-faults=500; needs root
	$(call e2e_in_lab,,soak,-timeout=12h -seed $(SEED) -minio $(MINIO_DIR)/minio -shards $(SHARDS))

bench-kubernetes: lab ## Compare creation and a rollout with a plain StatefulSet's; needs root
	$(call bench_in_lab,,e2e,-image $(IMAGE))

bench-fleet: lab ## Measure one operator with 1,000 and 5,000 clusters of fake pods and agents; needs root
	$(call bench_in_lab,--nodes 0,fleet)

e2e-kubeconfig: build $(GOTESTSUM) ## Run the tests that need no control of nodes against the cluster in KUBECONFIG, which has the operator
	$(call verbose_test,e2e anywhere) -timeout=30m ./test/e2e -args -use-kubeconfig $(E2E_FLAGS)
