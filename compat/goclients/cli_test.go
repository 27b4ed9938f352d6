package goclients

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func TestRedisTools(t *testing.T) {
	harness.Need(t, "redis-cli", "redis-benchmark")
	throughEachRole(t, map[string]func(*testing.T, string){
		"one command": func(t *testing.T, addr string) {
			require.Equal(t, "OK\n", output(t, tool(t, "redis-cli", addr, "SET", "lock", "me", "NX", "PX", "30000")))
			require.Equal(t, "1\n", output(t, tool(t, "redis-cli", addr, "-c", "HSET", "h", "f", "v")))
			require.Equal(t, "1# \"f\" => \"v\"\n", output(t, tool(t, "redis-cli", addr, "-3", "--no-raw", "HGETALL", "h")))
		},
		"eval": func(t *testing.T, addr string) {
			path := filepath.Join(t.TempDir(), "add.lua")
			require.NoError(t, os.WriteFile(path, []byte("-- adds\r\nreturn redis.call('incrby', KEYS[1], ARGV[1])\r\n"), 0o600))
			require.Equal(t, "5\n", output(t, tool(t, "redis-cli", addr, "--eval", path, "n", ",", "5")))
		},
		"pipe and scan": pipeAndScan,
		"interactive":   typeAtThePrompt,
		"benchmark":     runRedisBenchmark,
	})
}

func tool(t *testing.T, program, addr string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, append([]string{"-p", harness.Port(addr)}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "TERM=xterm")
	return cmd
}

// output runs a tool, which must succeed without a warning.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var warnings strings.Builder
	cmd.Stderr = &warnings
	text, err := cmd.Output()
	require.Empty(t, warnings.String())
	require.NoError(t, err, "%s", text)
	return string(text)
}

func pipeAndScan(t *testing.T, addr string) {
	const keys = 20_000
	var commands strings.Builder
	want := map[string]bool{}
	for i := range keys {
		fmt.Fprintf(&commands, "SET key:%d value\r\n", i)
		if i%10 == 7 {
			want[fmt.Sprint("key:", i)] = true
		}
	}
	pipe := tool(t, "redis-cli", addr, "--pipe")
	pipe.Stdin = strings.NewReader(commands.String())
	require.Contains(t, output(t, pipe), fmt.Sprintf("errors: 0, replies: %d\n", keys))

	got := map[string]bool{}
	for key := range strings.FieldsSeq(output(t, tool(t, "redis-cli", addr, "--scan", "--pattern", "key:*7"))) {
		got[key] = true
	}
	require.Equal(t, want, got)
}

// On a terminal redis-cli first asks the server about its commands, for its hints and help.
func typeAtThePrompt(t *testing.T, addr string) {
	cmd := tool(t, "redis-cli", addr)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	require.NoError(t, err)
	defer func() { _ = terminal.Close() }()
	reader := bufio.NewReader(terminal)
	var screen strings.Builder
	see := func(text string) {
		for start := screen.Len(); !strings.Contains(screen.String()[start:], text); {
			b, err := reader.ReadByte()
			require.NoError(t, err, "waiting for %q on %q", text, screen.String())
			screen.WriteByte(b)
		}
	}
	for _, exchange := range []struct{ prompt, typed, answer string }{
		{"> ", `set greeting "hello there"`, "\nOK\r\n"},
		{"> ", "get greeting", "\n\"hello there\"\r\n"},
		{"> ", "help hincrby", "key field increment"},
		{"> ", "select 2", "\nOK\r\n"},
		{"[2]> ", "multi", "\nOK\r\n"},
		{"[2](TX)> ", "incr n", "\nQUEUED\r\n"},
		{"[2](TX)> ", "exec", "\n1) (integer) 1\r\n"},
		{"[2]> ", "quit", ""},
	} {
		see(addr + exchange.prompt)
		_, err := terminal.WriteString(exchange.typed + "\r")
		require.NoError(t, err)
		see(exchange.answer)
	}
	require.NoError(t, cmd.Wait())
	require.NotRegexp(t, `(?i)warning|error|\(null\)`, screen.String())
}

// These are redis-benchmark's default tests but for XADD, as streams are not supported.
const benchmarkTests = "ping,set,get,incr,lpush,rpush,lpop,rpop,sadd,hset,spop,zadd,zpopmin,lrange,mset"

func runRedisBenchmark(t *testing.T, addr string) {
	text := output(t, tool(t, "redis-benchmark", addr, "-n", "500", "-t", benchmarkTests, "--csv"))
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err, text)
	require.Greater(t, len(rows), strings.Count(benchmarkTests, ",")+1, text)
	require.Equal(t, "500", must(t, harness.Client(t, addr).Get(t.Context(), "counter:__rand_int__")))
}
