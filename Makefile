# RUN_ID, FC_ADAPTER, VIO_STRATEGY and BUILD_KIND work as make or environment
# variables. ARGS passes anything else: make run-tier1 ARGS='-k FT-P-09'.
ARGS ?=
PREFIX ?= $(HOME)/.local
# The Linux builds that containers and benches need, and the archives of "make dist".
LINUX ?= linux-amd64 linux-arm64
PLATFORMS ?= $(LINUX) darwin-amd64 darwin-arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

GOLANGCI_LINT := bin/tools/golangci-lint-v2.15.0
# The system's Python, which sees Debian's packages.
PYTHON ?= /usr/bin/python3
PYTHON_CONFIG := examples/navigator/setup.cfg
BUILD := CGO_ENABLED=0 go build -ldflags '-s -w -X tierloop/internal/base/version.stamp=$(VERSION)'
# The race detector needs a C compiler, which only CI insists on.
RACE := $(CI)$(shell command -v cc)
# It makes work on pixels ten times slower, so it is left out of these, and of loops marked go:norace.
PIXELS := image/... golang.org/x/image/... tierloop/internal/sim/ground
TEST := $(if $(RACE),CGO_ENABLED=1 GOFLAGS='$(GOFLAGS) $(foreach p,$(PIXELS),-gcflags=$(p)=-race=false)' go test -race,go test)

.PHONY: build run-tier1 test test-full lint bench dist install FORCE

build:
	$(BUILD) -o bin/tierloop ./cmd/tierloop

run-tier1: build
	bin/tierloop run --tier 1 $(ARGS)

test:
	$(TEST) -count=1 -parallel 4 -timeout 20m ./...

test-full:
	TEST_FULL=1 go test -count=1 -p 1 -parallel 4 -timeout 3h ./...

lint: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 ci/github.yml
	cd ci/benchmarks && go vet ./... && ../../$(GOLANGCI_LINT) run ./...
	$(PYTHON) -m pyflakes ci e2e examples internal
	$(PYTHON) -m pycodestyle --config $(PYTHON_CONFIG) ci e2e examples internal
	$(PYTHON) -c 'import ast; ast.parse(open("e2e/pytest/tierloop.py").read(), feature_version=(3, 8))'
	$(PYTHON) -m mypy --config-file $(PYTHON_CONFIG) --cache-dir bin/mypy --allow-untyped-decorators \
		e2e/pytest/tierloop.py internal/cli/scaffold/files/e2e/flights examples/navigator

bench: build
	cd ci/benchmarks && CGO_ENABLED=0 go run . $(ARGS)

# A program needs no sibling for its own platform.
siblings = $(addprefix bin/tierloop-,$(filter-out $(1),$(LINUX)))
HOST = $(shell go env GOHOSTOS)-$(shell go env GOHOSTARCH)

install: build $(call siblings,$(HOST))
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install bin/tierloop $(call siblings,$(HOST)) '$(DESTDIR)$(PREFIX)/bin'

dist: $(PLATFORMS:%=dist/tierloop-$(VERSION)-%.tar.gz)
	cd dist && shasum -a 256 $(notdir $^) > SHA256SUMS

dist/tierloop-$(VERSION)-%.tar.gz: bin/tierloop-% $(LINUX:%=bin/tierloop-%)
	rm -rf $(@:.tar.gz=) && mkdir -p $(@:.tar.gz=)
	cp $< $(@:.tar.gz=)/tierloop
	cp -R $(call siblings,$*) README.md CHANGELOG.md docs $(@:.tar.gz=)
	tar -czf $@ -C dist $(notdir $(@:.tar.gz=))
	rm -r $(@:.tar.gz=)

.PRECIOUS: bin/tierloop-%
bin/tierloop-%: FORCE
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(BUILD) -o $@ ./cmd/tierloop

$(GOLANGCI_LINT):
	GOBIN='$(CURDIR)/bin/tools' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(subst bin/tools/golangci-lint-,,$@)
	mv bin/tools/golangci-lint $@
