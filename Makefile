# `make help` lists the targets.

PACKAGES ?= ./...
# The tag leaves out a way to Google's storage that is never taken, and with it 150 packages.
export GOFLAGS += -tags=disable_grpc_modules
LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)

# A tier of tests is a list of packages and build tags. TAGS adds to a target's own: `ci` makes CI's selection.
TAGS ?=
# Passed to go test, as in `make e2e-hosts TEST_FLAGS=-run=Pair`.
TEST_FLAGS ?=

comma := ,
space := $() $()
tags = -tags $(subst $(space),$(comma),$(strip disable_grpc_modules $(1) $(TAGS)))
# gotestsum ends a run with the names of the tests that failed. `make lint` does the vetting.
GOTESTSUM := bin/gotestsum
summed = $(GOTESTSUM) --format $(1) --hide-summary output,skipped -- -vet=off $(call tags,$(2)) $(TEST_FLAGS)
# Each of these takes the tier's tags. go_test prints the log of a test that fails, and verbose_test of every test.
go_test = CGO_ENABLED=0 $(call summed,testname,$(1))
race_test = CGO_ENABLED=1 $(call summed,testname,$(1)) -race
verbose_test = CGO_ENABLED=0 $(call summed,standard-verbose,$(1)) -count=1

.PHONY: help build test test-long test-releases compat compat-quick compat-local lint lint-go reference e2e local-tools e2e-local soak soak-busy soak-idle soak-clusters soak-storms soak-long soak-long-lab soak-waits soak-timed soak-nice soak-lanes race-clients soak-lane-lab soak-lane-hosts soak-local soak-trials campaign campaign-lab campaign-local soak-simulator model fuzz bench bench-local bench-slow bench-calm bench-compat

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 20

build: ## Build the programs into bin/
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

$(GOTESTSUM): tools/gotestsum/go.mod
	cd tools/gotestsum && CGO_ENABLED=0 go build -buildvcs=false -o ../../$@ gotest.tools/gotestsum
	touch $@

# These link Kubernetes' client, which takes minutes to compile a second time. `make soak` has them with the race detector.
CLIENT_TESTS := ./internal/kube/... ./test/lab
# The simulator has one goroutine at work in each run, so the race detector would only slow it.
SIMULATOR := ./test/sim
# These run real clusters, and so come last: a compiler beside them would cause elections.
CLUSTER_TESTS := ./test/integration ./test/backup ./test/sites ./test/docs
other_tests = $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | grep -vxF "$$(go list $(CLIENT_TESTS) $(SIMULATOR) $(CLUSTER_TESTS))")

test: build $(GOTESTSUM) ## Run the tests with the race detector and real etcd; needs only Go
	$(race_test) $(other_tests)
	$(go_test) $(CLIENT_TESTS) $(SIMULATOR)
	$(race_test) -count=1 -p 1 -parallel 3 -timeout 20m $(CLUSTER_TESTS)

test-long: $(GOTESTSUM) ## Run all tests of local clusters, the slower ones and upgrades of etcd too; needs only Go
	$(call race_test,long) -count=1 -p 1 -parallel 3 -timeout 40m ./internal/core/release ./test/integration ./test/backup ./test/sites

test-releases: $(GOTESTSUM) ## Run the tests of rollouts, healing and upkeep on etcd 3.5 and 3.6; needs only Go
	for release in 3.5.36 3.6.17; do \
		$(call go_test,releases) -count=1 -parallel 3 -timeout 20m ./test/integration -etcd $$release || exit; done

compat: compat-local compat-kubernetes ## Test today's programs with the data and programs of commit 6f19925; needs root

compat-quick: $(GOTESTSUM) ## The quick part of compat; needs only Go and the repository's history
	$(call go_test,compat) -count=1 -parallel 2 -timeout 30m ./test/compat

compat-local: $(GOTESTSUM)
	$(call go_test,compat long) -count=1 -parallel 2 -timeout 40m ./test/compat

lint: lint-go check-generated ## Run golangci-lint, and check that generated files are current
	CGO_ENABLED=0 go run ./tools/reference -check

reference: ## Write docs/api.md and docs/cli.md
	CGO_ENABLED=0 go run ./tools/reference

# The linter's cache holds absolute paths, so two checkouts that shared one would get each other's findings.
lint-go: $(LINT)
	CGO_ENABLED=0 GOLANGCI_LINT_CACHE=$(CURDIR)/bin/_lint-cache $(LINT) run $(PACKAGES)

bin/golangci-lint-$(LINT_VERSION):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv bin/golangci-lint $@

campaign = $(call verbose_test,e2e $(1)) -timeout 2h -artifacts -outputdir $(CURDIR)/dist ./test/campaign/local
SEED ?= 1
SIM_SEEDS ?= 20000
# As in `make bench-compat BENCH_FLAGS="-rounds 21"`.
BENCH_FLAGS ?=
# A count, since Go 1.26 can report the end of a time limit as a failure (go.dev/issue/75804).
FUZZ_INPUTS ?= 200000

e2e: e2e-local e2e-kubernetes ## Strike local clusters with faults, and test the operator on real kubelets; needs root

local-tools:
	mkdir -p dist
	$(call need_debian,nftables haproxy iproute2 util-linux e2fsprogs mount strace)

e2e-local: local-tools $(GOTESTSUM)
	$(campaign) -parallel 2 -seed $(SEED) -clusters 1

# Packages come first, since two installers cannot run at once.
soak: e2e-programs emulators local-tools hosts-root ## What is too long for CI; needs root
	$(call need_debian,spin gcc)
	$(MAKE) -j1 soak-busy soak-lanes e2e-dist

# beyond_ci has a target skip the tests that CI runs of the packages $(1), with the tags $(2).
ci_tests = $(shell go list $(call tags,ci $(2)) -f '{{range .TestGoFiles}}{{$$.Dir}}/{{.}} {{end}}' $(1) | xargs sed -nE 's/^func (Test\w+).*/\1/p' | paste -sd'|')
beyond_ci = TEST_FLAGS="$(TEST_FLAGS) -skip='^($(ci_tests))\z'"

soak-busy:
	$(MAKE) -j2 soak-clusters soak-idle

# What has no clock gets only the time that the clusters leave. The lab's cgroups would not come first, so it ends before the lanes.
soak-idle:
	chrt --idle 0 $(MAKE) -j1 dist model soak-simulator SIM_SEEDS=2000

# Each of these fills two processors. Only storms, in which requests may fail, can share them.
soak-clusters:
	$(MAKE) -j1 soak-storms soak-long test-releases soak-waits

soak-storms:
	$(MAKE) -j2 soak-local soak-kubernetes

soak-long:
	$(MAKE) -j1 test-long e2e-backup soak-backup $(call beyond_ci,$(CLUSTER_TESTS))

soak-waits:
	$(MAKE) -j2 soak-timed soak-nice

# Real clients have deadlines, and miss them beside the lab.
soak-timed:
	$(MAKE) -j1 soak-trials e2e-clients

# These cannot be idle tasks: the fuzzer takes an input that lasts 10 s for a deadlock.
soak-nice:
	nice -n 19 $(MAKE) -j1 fuzz race-clients

soak-lanes:
	$(MAKE) -j2 soak-lane-lab soak-lane-hosts

soak-lane-lab:
	$(MAKE) -j1 soak-long-lab e2e-oldest e2e-backup-kubernetes

soak-long-lab:
	$(MAKE) -j1 e2e-kubernetes e2e-long $(call beyond_ci,./test/e2e,e2e anywhere lab)

soak-lane-hosts:
	$(MAKE) -j1 e2e-hosts e2e-stores e2e-aws

race-clients: $(GOTESTSUM)
	$(race_test) $(CLIENT_TESTS)

# soak-trials takes whatever soak-local and bench-calm leave of the local campaign's package.
STORMS := TestPeople|TestPlantedBugsAreFound
CALM := TestNoFalseVerdict

soak-local: local-tools $(GOTESTSUM) ## Strike local clusters with 1,067 faults, and show that planted bugs are caught; needs root
	$(call campaign,soak) -run '$(STORMS)' -parallel 4 -seed $(SEED) -clusters 11 -faults 97 -shards $(SHARDS)

soak-trials: local-tools $(GOTESTSUM)
	$(call campaign,soak) -skip '$(STORMS)|$(CALM)' -parallel 3 -seed $(SEED) -clusters 1

# Results are kept for one state of the product and of the campaign, so that none vouches for a later one.
tracked = git ls-files -z -co --exclude-standard
SHARDS = $(CURDIR)/dist/campaign/$(shell { $(tracked) '*.go' go.mod ':!*_test.go'; $(tracked) test/campaign 'test/e2e/campaign_*'; } | xargs -0 cat | sha256sum | cut -c1-12)

campaign: local-tools $(GOTESTSUM) e2e-programs minio ## Add up 3,000 faults, 300 of them in the lab; run it again to resume; needs root
	$(MAKE) -j2 campaign-local campaign-lab
	$(call verbose_test,tally) -run Enough ./test/campaign -shards $(SHARDS)

# A seed draws six kinds of work. These are the first that draw scaling, of which the tally needs five.
campaign-lab:
	for seed in 1 6 10 12 16; do [ -e $(SHARDS)/lab-$$seed.json ] || $(MAKE) soak-kubernetes SEED=$$seed || exit; done

# With a prerequisite of its own, make may not start this until the lab has ended.
campaign-local:
	$(call campaign,soak) -run TestPeople -parallel 4 -seed $(SEED) -clusters 28 -faults 97 -shards $(SHARDS) -resume

soak-simulator: $(GOTESTSUM) ## Run 20,000 seeds of the simulator, and list how often each step and state was reached
	$(verbose_test) -timeout 2h $(SIMULATOR) -sim.seeds $(SIM_SEEDS)

model: $(GOTESTSUM) ## Check the models of turns, the hosts' register and epochs with spin; needs root to install that
	$(call need_debian,spin gcc)
	$(call verbose_test,model) -timeout 2h ./test/model

fuzz: ## Fuzz every parser with FUZZ_INPUTS inputs
	git grep -oE '^func Fuzz[A-Za-z]+' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		CGO_ENABLED=0 go test -fuzz "^$$name$$" -fuzztime $(FUZZ_INPUTS)x -fuzzminimizetime 100x "./$${file%/*}" || exit; done

bench: bench-local bench-compat bench-backup bench-sites bench-slow bench-calm bench-kubernetes bench-fleet ## Run every benchmark; the last four need root

bench-local: $(GOTESTSUM) ## Measure Quorate beside bare etcd, and draw docs/rollout.svg; needs only Go
	$(call verbose_test,bench) -timeout 2h ./test/bench

bench-slow: local-tools $(GOTESTSUM) ## Slow a member's disk or link beside bare etcd, and draw docs/slow.svg; needs root
	$(call verbose_test,e2e bench) -timeout 1h ./test/campaign/local $(if $(TEST_FLAGS),,-run=BesideBareEtcd)

bench-calm: local-tools $(GOTESTSUM) ## Keep clusters busy for 30 minutes, in which no member may be called slow; needs root
	$(call campaign,soak) -run '$(CALM)' -parallel 2

bench-compat: $(GOTESTSUM) ## Measure a rollout, memory, the build and what a pod copies beside commit 6f19925; needs only Go
	$(call verbose_test,bench) -timeout 1h ./test/bench/regression $(BENCH_FLAGS)

include kubernetes.mk
include hosts.mk
include backup.mk
include dist.mk
