# `make help` lists the targets.

PACKAGES ?= ./...
LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)

.PHONY: help build test test-unit test-integration lint lint-go reference bench soak

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 20

build: ## Build quorate and quorate-agent into bin/
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

test: test-unit test-integration test-backup ## Run the tests with the race detector and real etcd; needs only Go

test-unit:
	CGO_ENABLED=1 go test -race $$(go list ./... | grep -vE '/test/(integration|backup)$$')

# These run after the others, since a compiler that takes both cores would cause elections.
test-integration:
	CGO_ENABLED=1 go test -race -count=1 -parallel 4 -timeout 20m -v ./test/integration

lint: lint-go check-generated ## Run golangci-lint, and check that generated files are current
	CGO_ENABLED=0 go run ./tools/reference -check

reference: ## Write docs/api.md and docs/cli.md
	CGO_ENABLED=0 go run ./tools/reference

lint-go: $(LINT)
	CGO_ENABLED=0 $(LINT) run $(PACKAGES)

bin/golangci-lint-$(LINT_VERSION):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv bin/golangci-lint $@

bench: ## Measure Quorate beside bare etcd
	CGO_ENABLED=0 go test -tags bench -count=1 -timeout 2h -v ./test/bench

include kubernetes.mk
include hosts.mk
include backup.mk
include dist.mk
