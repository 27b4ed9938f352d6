VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
DIST ?= dist
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

.PHONY: build test test-unit test-compat test-clients lint bench chaos dist clean

# The tests in compat/ drive this binary.
test-compat test-clients bench chaos: export LOCKSERVER_BIN = $(CURDIR)/bin/lockserver

build:
	$(GO_BUILD) -o bin/lockserver ./cmd/lockserver

test: test-unit test-compat

test-unit:
	go test -race ./...
	go test -run Killers ./luaengine # under a memory cap, which the race detector would exceed

test-compat: build
	cd compat && go test -count=1 -timeout 20m ./...

test-clients: build
	compat/clients/run

lint:
	golangci-lint run ./...
	cd compat && golangci-lint run ./...

bench: build
	cd compat && go run ./bench $(ARGS)

chaos: build
	cd compat && go test -count=1 -timeout 0 -v ./chaos -long $(ARGS)
	cd compat && go test -count=1 -timeout 0 -v ./java -run ThroughFaults -long

dist:
	rm -f $(DIST)/lockserver-*.tar.gz $(DIST)/lockserver_*.deb
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(GO_BUILD) -o $(DIST)/$$platform/lockserver ./cmd/lockserver || exit; \
	done
	deploy/package.sh '$(VERSION)' $(DIST) $(PLATFORMS)

clean:
	rm -rf bin dist
