TOOLS := bin/tools
# On Linux the race detector needs a C compiler.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST := dist

.PHONY: build dist test lint bench generate services cluster

build:
	go build -o bin/ ./cmd/troupe ./examples

dist:
	scripts/dist $(DIST) $(PLATFORMS)

# Go's cache of results does not see the programs that the end-to-end tests build.
test:
	go test $(RACE) -count 1 -timeout 14m ./...

lint: $(TOOLS)/golangci-lint
	go vet ./...
	$(TOOLS)/golangci-lint run ./...

# Real Consul, S3 and HDFS servers for the tests, which skip what needs them until this has run.
services:
	scripts/install-services

cluster: build
	scripts/cluster

bench: build services
	go run ./bench $(BENCH)

generate: $(TOOLS)/buf $(TOOLS)/protoc-gen-go
	$(TOOLS)/buf lint
	$(TOOLS)/buf generate
	go test ./internal/config -run Manual -update

$(TOOLS)/golangci-lint: PACKAGE := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(TOOLS)/buf: PACKAGE := github.com/bufbuild/buf/cmd/buf
$(TOOLS)/%: tools/go.mod
	go build -C tools -o ../$@ $(PACKAGE)

# From the main module, so that the generated code matches its runtime.
$(TOOLS)/protoc-gen-go: go.mod
	go build -o $@ google.golang.org/protobuf/cmd/protoc-gen-go
