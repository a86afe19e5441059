# RUN_ID, FC_ADAPTER, VIO_STRATEGY and BUILD_KIND work as make or environment
# variables. ARGS passes anything else: make run-tier1 ARGS='-k FT-P-09'.
ARGS ?=
PREFIX ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

GOLANGCI_LINT := bin/tools/golangci-lint-v2.15.0
BUILD := CGO_ENABLED=0 go build -ldflags '-s -w -X tierloop/internal/version.stamp=$(VERSION)'
TEST := CGO_ENABLED=1 go test -race -count=1

.PHONY: build run-tier1 test test-full lint bench dist install

build:
	$(BUILD) -o bin/tierloop ./cmd/tierloop

run-tier1: build
	bin/tierloop run --tier 1 $(ARGS)

test:
	$(TEST) -timeout 20m ./...

test-full:
	TEST_FULL=1 $(TEST) -timeout 90m ./...

lint: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd ci/bench && go vet ./... && ../../$(GOLANGCI_LINT) run ./...

bench: build
	cd ci/bench && CGO_ENABLED=0 go run . $(ARGS)

$(GOLANGCI_LINT):
	GOBIN='$(CURDIR)/bin/tools' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(subst bin/tools/golangci-lint-,,$@)
	mv bin/tools/golangci-lint $@
