package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// output is a buffer that a running command writes while the test reads it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// run runs a command line to its end, and returns its standard output.
func run(t *testing.T, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var out output
	err := Run(ctx, args, &out, io.Discard)
	return out.String(), err
}

func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	out, err := run(t, args...)
	require.NoError(t, err)
	return out
}

// serve runs a node on a free port until stop is called or the test ends.
func serve(t *testing.T, flags ...string) (addr string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var out output
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = Run(ctx, append([]string{"--listen", "127.0.0.1:0"}, flags...), &out, t.Output())
	}()
	stop = func() {
		cancel()
		<-ended
		require.NoError(t, err)
	}
	t.Cleanup(stop)
	for listening := regexp.MustCompile(`listening on (\S+) `); addr == ""; {
		select {
		case <-ended:
			require.FailNow(t, "serve ended", "%v", err)
		case <-time.After(time.Millisecond):
			if match := listening.FindStringSubmatch(out.String()); match != nil {
				addr = match[1]
			}
		}
	}
	return addr, stop
}

// connect returns a connection to a node that has become ready.
func connect(t *testing.T, addr string) redis.Conn {
	t.Helper()
	awaitStatus(t, "--server", addr)
	conn, err := redis.Dial("tcp", addr, timeouts(patience)...)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func awaitStatus(t *testing.T, flags ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := run(t, append([]string{"status"}, flags...)...)
		assert.NoError(c, err)
	}, patience, 10*time.Millisecond)
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestHelpAndVersionStartNothing(t *testing.T) {
	assert.Contains(t, mustRun(t, "--help"), "leader transfer")
	assert.Contains(t, mustRun(t, "restore", "--help"), "--quarantine")
	assert.Equal(t, mustRun(t, "version"), mustRun(t, "--version"))
}

func TestMistakesNameTheirCauseAndFlag(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	_, takenPort, _ := net.SplitHostPort(taken.Addr().String())
	inUse := t.TempDir()
	serve(t, "--data", inUse)

	const node = "serve --ephemeral --listen 127.0.0.1:0 "
	for line, want := range map[string]string{
		"serve --ephemeral --listen " + taken.Addr().String(): "taken.*--listen",
		node + "--http " + taken.Addr().String():              "taken.*--http",
		"serve --listen 127.0.0.1:0 --data " + inUse:          "in use.*--data",
		"serve --listen 7001":                                 "--listen.*HOST:PORT",
		node + "--peers n1=a:1,n1=b:1":                        "--peers.*twice",
		node + "--peers a:1,b:1":                              "--peers.*ID=HOST:PORT",
		node + "--peers n2=127.0.0.1:1":                       "--peers does not list.*--id",
		node + "--max-memory 1,5GB":                           "--max-memory.*not a size",
		node + "--max-memory=-1":                              "--max-memory.*not a size",
		node + "--http-tls":                                   "--http-tls needs --tls-cert-file",
		node + "--users-file absent":                          "--users-file.*no such file",
		"dev --nodes 0":                                       "--nodes must be",
		"dev --ephemeral --port " + takenPort:                 "--port",
		"recover --data " + inUse:                             "--yes",
		"recover --yes --data " + inUse:                       "in use",
		"recover --yes --data " + t.TempDir():                 "no data.*--data",
		"import 127.0.0.1:1":                                  "not a URL like redis://",
		"status --server 127.0.0.1:0":                         "cannot use the node.*--server",
		"status --user admin":                                 "--user needs --password-file",
	} {
		_, err := run(t, strings.Fields(line)...)
		if assert.Error(t, err, line) {
			assert.Regexp(t, want, err.Error(), line)
		}
	}
}

func TestVariablesSetFlagsAsPeopleTypeThem(t *testing.T) {
	t.Setenv("LOCKSERVER_ID", "n2")
	t.Setenv("LOCKSERVER_PEERS", " n1 = a:1, n2=[::1]:2 ,")
	t.Setenv("LOCKSERVER_MAX_MEMORY", "1.5 gib")
	t.Setenv("LOCKSERVER_MAX_CONNECTIONS", "7")
	t.Setenv("LOCKSERVER_NO_AUTH", "")
	t.Setenv("LOCKSERVER_VERSION", "1.0") // common in images, and no request for --version
	var grammar cli
	parser, err := newParser(&grammar)
	require.NoError(t, err)
	_, err = parser.Parse([]string{"--max-connections", "8"})
	require.NoError(t, err)
	config, err := grammar.Serve.config(nil)
	require.NoError(t, err)
	assert.Equal(t, "n2", config.ID)
	assert.Equal(t, map[string]string{"n1": "a:1", "n2": "[::1]:2"}, config.Peers)
	assert.EqualValues(t, 3<<29, config.Limits.MemoryBytes)
	assert.Equal(t, 8, config.Limits.Connections)
}

func TestEachFlagIsOnTheConfigurationPage(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "configuration.md"))
	require.NoError(t, err)
	parser, err := newParser(&cli{})
	require.NoError(t, err)
	require.NoError(t, kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok && !flag.Hidden && flag.Name != "help" {
			row := regexp.MustCompile("(?m)^.*`--"+flag.Name+"`.*$").FindAllString(string(page), -1)
			if assert.NotEmpty(t, row, "--%s is missing", flag.Name) && flag.HasDefault {
				assert.Contains(t, strings.Join(row, "\n"), "`"+flag.Default+"`", "the default of --%s", flag.Name)
			}
		}
		return next(nil)
	}))
}
