# `make help` lists the targets.

PACKAGES ?= ./...
# The tag leaves out a way to Google's storage that is never taken, and with it 150 packages.
export GOFLAGS += -tags=disable_grpc_modules
LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)

.PHONY: help build test test-long test-releases lint lint-go reference e2e local-tools e2e-local soak soak-lane-lab soak-lane-hosts soak-local soak-simulator fuzz bench bench-local

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 20

build: ## Build quorate and quorate-agent into bin/
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

# These link Kubernetes' client, which takes minutes to compile a second time. `make soak` has them with the race detector.
CLIENT_TESTS := ./internal/kube/ledger ./internal/kube/operator ./internal/kube/platform ./test/lab
# These run real clusters, and so come last: a compiler that takes both cores would cause elections.
CLUSTER_TESTS := ./test/integration ./test/backup ./test/docs
# These of them are left to `make test-long`, which keeps `make test` under five minutes.
LONG_TESTS := ^Test(Soak|Adoption|AuthWithout|EditedCluster|FullQuota|Scaling|LostMember|DamagedDisk|LearnerKeeps|LeaderMoves|ASlowStart|AnIdle|Wedged|Drill|ClusterThatWasOff|OwnCA)
other_tests = $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' ./... | grep -v $(patsubst .%,-e '%$$',$(CLIENT_TESTS) $(CLUSTER_TESTS)))
race_test = CGO_ENABLED=1 go test -race -vet=off

test: build ## Run the tests with the race detector and real etcd; needs only Go
	$(race_test) $(other_tests)
	CGO_ENABLED=0 go test -vet=off $(CLIENT_TESTS)
	$(race_test) -count=1 -p 1 -parallel 3 -timeout 20m -v -skip '$(LONG_TESTS)' $(CLUSTER_TESTS)

test-long: ## Run the slower tests of local clusters, on etcd 3.5 and 3.6 too; needs only Go
	$(race_test) -count=1 -p 1 -parallel 3 -timeout 40m -v -tags soak -run '$(LONG_TESTS)' -skip SoakEveryRevision ./internal/core/release $(CLUSTER_TESTS)

UPKEEP_TESTS := ^Test(SoakDefragmenting|CARotation|Defragmentation|FullQuota|AlteredDatabase|UsersStay|EachPort|AuthWithout|Rollout|WipedDiskHeals)

test-releases: ## Run the tests of rollouts, healing and upkeep on etcd 3.5 and 3.6; needs only Go
	for release in 3.5.36 3.6.17; do \
		CGO_ENABLED=0 go test -tags soak -count=1 -parallel 3 -timeout 20m -v -run '$(UPKEEP_TESTS)' ./test/integration -etcd $$release || exit; done

lint: lint-go check-generated ## Run golangci-lint, and check that generated files are current
	CGO_ENABLED=0 go run ./tools/reference -check

reference: ## Write docs/api.md and docs/cli.md
	CGO_ENABLED=0 go run ./tools/reference

lint-go: $(LINT)
	CGO_ENABLED=0 $(LINT) run $(PACKAGES)

bin/golangci-lint-$(LINT_VERSION):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv bin/golangci-lint $@

campaign = CGO_ENABLED=0 go test -tags e2e -count=1 -v -timeout 2h ./test/campaign/local
SEED ?= 1
# A count, since Go 1.26 can report the end of a time limit as a failure (go.dev/issue/75804).
FUZZ_INPUTS ?= 200000

e2e: e2e-local e2e-kubernetes ## Strike local clusters with faults, and test the operator on real kubelets; needs root

local-tools:
	$(call need_debian,nftables haproxy iproute2 util-linux)

e2e-local: local-tools
	$(campaign) -parallel 2 -skip Planted -seed $(SEED) -clusters 1

# The first three keep both cores busy. The two lanes mostly wait, and so run side by side.
soak: soak-local test-long test-releases e2e-programs minio ## Everything that is too long for CI; needs root
	$(MAKE) -j2 soak-lane-lab soak-lane-hosts
	$(MAKE) e2e-dist

soak-lane-lab:
	$(MAKE) -j1 e2e-kubernetes e2e-long e2e-backup-kubernetes soak-kubernetes

soak-lane-hosts:
	$(MAKE) -j1 e2e-local e2e-backup e2e-hosts e2e-aws e2e-clients soak-backup
	nice -n 19 $(MAKE) -j1 soak-simulator fuzz

soak-local: local-tools ## Strike local clusters with 1,008 faults, and show that planted bugs are caught; needs root
	$(campaign) -parallel 7 -run TestCampaign -seed $(SEED) -clusters 7 -faults 144
	$(campaign) -parallel 3 -run Planted -seed $(SEED)

soak-simulator:
	CGO_ENABLED=0 go test -count=1 -timeout 1h ./test/sim -run 'Campaign|Forecast' -sim.seeds 20000
	$(race_test) $(CLIENT_TESTS)

fuzz: ## Fuzz every parser with FUZZ_INPUTS inputs
	git grep -oE '^func Fuzz[A-Za-z]+' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		CGO_ENABLED=0 go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_INPUTS)x "./$${file%/*}" || exit; done

bench: bench-local bench-backup bench-kubernetes bench-fleet ## Run every benchmark; the last two need root

bench-local: ## Measure Quorate beside bare etcd, and draw docs/rollout.svg; needs only Go
	CGO_ENABLED=0 go test -tags bench -count=1 -timeout 2h -v ./test/bench

include kubernetes.mk
include hosts.mk
include backup.mk
include dist.mk
