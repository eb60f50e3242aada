# A release's files, and the tests that install them.

DIST_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# Where the archives will be served. Only the krew manifest names it.
DIST_URL ?= https://downloads.invalid
# Who answers for the Debian packages, as NAME <ADDRESS>.
DIST_MAINTAINER ?=

.PHONY: dist e2e-dist

dist: ## Write the programs, packages, image, chart and checksums to dist/release; needs only Go
	CGO_ENABLED=0 go run ./deploy/dist -platforms '$(DIST_PLATFORMS)' -url '$(DIST_URL)' $(if $(DIST_MAINTAINER),-maintainer '$(DIST_MAINTAINER)')

e2e-dist: $(GOTESTSUM) dist hosts-root ## Install each package outside the checkout, and run a drill with it; needs root
	CGO_ENABLED=0 go build -buildvcs=false -o $(LAB) ./test/lab/cmd/lab
	$(LAB) setup
	QUORATE_DIST_PLATFORMS='$(DIST_PLATFORMS)' $(e2e_test) -p 1 ./test/dist/...
