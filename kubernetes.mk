# The Kubernetes platform: generated files, the image, and the tests that need the lab.

CRD := deploy/chart/files/quorate.dev_etcdclusters.yaml
GENERATED := api/v1alpha1/zz_generated.deepcopy.go $(CRD) deploy/install.yaml
GENERATOR_SUM := tools/controller-gen/generated.sum
generator_sum = cat $(sort $(filter-out %_test.go,$(wildcard api/v1alpha1/*.go)) $(GENERATED)) tools/controller-gen/go.mod | git hash-object --stdin

.PHONY: generate check-generated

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
