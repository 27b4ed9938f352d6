package operations

import (
	"iter"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

const (
	packagedVersion = "v1.2.3-4-gabc"
	dataDir         = "/var/lib/lockserver"
)

var dist struct {
	once   sync.Once
	dir    string
	output []byte
	err    error
}

func TestMain(m *testing.M) {
	m.Run()
	if dist.dir != "" {
		_ = os.RemoveAll(dist.dir)
	}
}

// packaged runs `make dist` for this machine, once, and returns the file that matches.
func packaged(t *testing.T, pattern string) string {
	root := harness.Root(t)
	dist.once.Do(func() {
		//nolint:usetesting // it outlives the test that happens to come first
		if dist.dir, dist.err = os.MkdirTemp("", "lockserver-dist-"); dist.err == nil {
			dist.output, dist.err = exec.Command("make", "-C", root, "dist", "DIST="+dist.dir,
				"VERSION="+packagedVersion, "PLATFORMS=linux-"+runtime.GOARCH).CombinedOutput()
		}
	})
	require.NoError(t, dist.err, "%s", dist.output)
	files, err := filepath.Glob(filepath.Join(dist.dir, pattern))
	require.NoError(t, err)
	require.Len(t, files, 1)
	return files[0]
}

// startService runs the installed unit's command with its environment, as systemd would.
func (h *host) startService() {
	var command []string
	clear(h.env)
	for name, value := range assignments(read(h.t, h.path("/usr/lib/systemd/system/lockserver.service"))) {
		switch name {
		case "ExecStart":
			command = strings.Fields(value)
		case "Environment":
			maps.Insert(h.env, assignments(value))
		case "EnvironmentFile":
			maps.Insert(h.env, assignments(read(h.t, h.path(value))))
		}
	}
	h.start(command...)
}

func assignments(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(text) {
			if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(name, "#") && !yield(name, value) {
				return
			}
		}
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestArchiveAndPackageCarryTheVersion(t *testing.T) {
	harness.Need(t, "make", "dpkg-deb", "sha256sum")
	t.Parallel()
	dir := t.TempDir()
	run(t, "tar", "-xzf", packaged(t, "*.tar.gz"), "-C", dir)
	assert.Contains(t, run(t, filepath.Join(dir, "lockserver"), "version"), "lockserver "+packagedVersion+" ")
	assert.FileExists(t, filepath.Join(dir, "docs", "operations.md"))
	assert.Equal(t, "1.2.3+4+gabc\n", run(t, "dpkg-deb", "--field", packaged(t, "*.deb"), "Version"))
	run(t, "sh", "-ec", `cd "$(dirname "$0")"; sha256sum --check SHA256SUMS`, packaged(t, "SHA256SUMS"))
}

func TestUnconfiguredServiceIsOneNodeOnLoopback(t *testing.T) {
	harness.Need(t, "redis-cli")
	onOwnNetwork(t, func(n *network) {
		h := n.addHost("alone")
		h.emptyDir(dataDir)
		h.startService()
		h.node.Await("a leader", func() error {
			line := h.command(nil, "lockserver", "status")
			return exec.Command(line[0], line[1:]...).Run()
		})
		h.node.AwaitLog("Try: ")
		_, lineToTry, _ := strings.Cut(h.node.Log(), "Try: ")
		lineToTry, _, _ = strings.Cut(lineToTry, "\n")
		assert.Equal(t, "OK\n", run(t, "ip", "netns", "exec", h.name, "sh", "-c", lineToTry))
		_, err := net.Dial("tcp", h.ip+":6379")
		assert.ErrorContains(t, err, "refused")
		h.node.Terminate()
		h.requirePrivate(dataDir)
	})
}
