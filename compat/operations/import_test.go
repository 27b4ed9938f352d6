package operations

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func database(t *testing.T, addr string, number int) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr, DB: number, ReadTimeout: harness.Patience, WriteTimeout: harness.Patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func do(t *testing.T, client *redis.Client, commands ...[]any) {
	t.Helper()
	_, err := client.Pipelined(t.Context(), func(p redis.Pipeliner) error {
		for _, command := range commands {
			p.Do(t.Context(), command...)
		}
		return nil
	})
	require.NoError(t, err)
}

// contents reads a whole database with other commands than the import uses.
func contents(t *testing.T, client *redis.Client) map[string]string {
	ctx, all := t.Context(), map[string]string{}
	for _, key := range client.Keys(ctx, "*").Val() {
		kind, err := client.Type(ctx, key).Result()
		require.NoError(t, err)
		var value any
		switch kind {
		case "string":
			value = client.Get(ctx, key).Val()
		case "list":
			value = client.LRange(ctx, key, 0, -1).Val()
		case "set":
			value = slices.Sorted(slices.Values(client.SMembers(ctx, key).Val()))
		case "hash":
			value = client.HGetAll(ctx, key).Val()
		case "zset":
			value = client.ZRangeWithScores(ctx, key, 0, -1).Val()
		}
		all[key] = fmt.Sprintf("%s leased=%t %#v", kind, client.PTTL(ctx, key).Val() > 0, value)
	}
	return all
}

func everyShape() [][]any {
	commands := [][]any{
		{"HSET", "redisson-lock", "client:1", 2}, {"PEXPIRE", "redisson-lock", 300_000},
		{"SET", "plain-lock", "secret", "PX", 300_000},
		{"SET", "", ""}, {"SET", "bin\x00\r\n\xff", "\x00\xff"}, {"SET", "token", 41},
		{"SET", "one-chunk-exactly", strings.Repeat("x", 128<<10)},
		{"SET", "large-string", strings.Repeat("0123456", 300_000), "EX", 300},
		{"ZADD", "scores", math.Inf(-1), "a", 0.1, "b", 922337203685477, "c", 1e-300, "d"},
		{"RPUSH", "few-but-wide", strings.Repeat("a", 700_000), "", strings.Repeat("b", 700_000)},
	}
	for i := range 5000 {
		commands = append(commands, []any{"RPUSH", "list", i % 7}, []any{"SADD", "set", i},
			[]any{"HSET", "hash", i, -i}, []any{"ZADD", "zset", float64(i) / 3, i})
	}
	for i := range 450 {
		commands = append(commands, []any{"SET", fmt.Sprint("key", i), i})
	}
	return append(commands, []any{"EXPIRE", "hash", 300})
}

func TestImportCopiesEveryTypeAndShortensNoLease(t *testing.T) {
	harness.Need(t, "redis-server")
	t.Parallel()
	source, target := harness.StartRedis(t), harness.StartNode(t)
	from, to := database(t, source.Addr, 0), database(t, target.Addr, 0)
	do(t, from, everyShape()...)
	do(t, database(t, source.Addr, 15), []any{"SADD", "elsewhere", "x"})

	output := run(t, harness.Binary(t), "import", "redis://"+source.Addr, "--server", target.Addr)
	assert.Contains(t, output, "Copied 464 keys, 4 of them with a TTL")
	assert.NotContains(t, output, "WARNING")
	for _, number := range []int{0, 15} {
		want, got := contents(t, database(t, source.Addr, number)), contents(t, database(t, target.Addr, number))
		require.NotEmpty(t, want)
		require.Len(t, got, len(want))
		for key := range want {
			assert.Zero(t, strings.Compare(want[key], got[key]), "%q differs: %.200s", key, got[key])
		}
	}
	for _, key := range []string{"redisson-lock", "plain-lock", "large-string", "hash"} {
		copied := to.PTTL(t.Context(), key).Val() // read first, so that time works for the test
		assert.GreaterOrEqual(t, copied, from.PTTL(t.Context(), key).Val(), key)
		assert.LessOrEqual(t, copied, 300*time.Second+time.Millisecond, key)
	}
	assert.False(t, to.SetNX(t.Context(), "plain-lock", "other", time.Minute).Val())
}

func TestImportNamesWhatItCannotCopy(t *testing.T) {
	harness.Need(t, "redis-server")
	t.Parallel()
	source, target := harness.StartRedis(t, "--databases", "20"), harness.StartNode(t)
	to := database(t, target.Addr, 0)
	do(t, database(t, source.Addr, 0),
		[]any{"XADD", "events\x1b[2J", "*", "a", 1},
		[]any{"HSET", "sessions", "a", 1, "b", 2}, []any{"HEXPIRE", "sessions", 300, "FIELDS", 1, "b"},
		[]any{"RPUSH", "huge", strings.Repeat("x", 16<<20)},
		[]any{"SETRANGE", "long", 32 << 20, "x"},
		[]any{"HSET", "held", "old", 1}, []any{"HSET", "fine", "a", 1})
	do(t, database(t, source.Addr, 16), []any{"SET", "far", 1})
	do(t, to, []any{"HSET", "held", "new", 1})
	refused := []string{
		`database 0, key "events\x1b[2J": its type, "stream", is not supported`,
		`database 0, key "sessions": its fields have TTLs`,
		`database 0, key "huge": its name and one of its members are larger than 15 MiB`,
		`database 0, key "long": it is a string of more than 32 MiB`,
		`database 16, key "far": lockserver has databases 0 to 15`,
	}
	importing := func(flags []string, want ...string) string {
		output, err := lockserver(t, append([]string{"import", "redis://" + source.Addr, "--server", target.Addr}, flags...)...)
		assert.Error(t, err)
		for _, line := range append(want, refused...) {
			assert.Contains(t, output, line)
		}
		return output
	}

	output := importing([]string{"--dry-run"}, "Would copy 2 keys", "  xadd (1 calls)\n", "  hexpire (1 calls)\n")
	assert.NotContains(t, output, "hset")
	assert.Equal(t, []string{"held"}, to.Keys(t.Context(), "*").Val())

	importing(nil, "Copied 1 keys", `key "held": the target already has it`)
	assert.Equal(t, map[string]string{"new": "1"}, to.HGetAll(t.Context(), "held").Val())

	importing([]string{"--replace"}, "Copied 2 keys")
	assert.Equal(t, map[string]string{"old": "1"}, to.HGetAll(t.Context(), "held").Val())
	assert.ElementsMatch(t, []string{"held", "fine"}, to.Keys(t.Context(), "*").Val())
}

func TestImportOfOneDatabaseBehindAPassword(t *testing.T) {
	harness.Need(t, "redis-server")
	t.Parallel()
	const password = "p@ss/#word"
	source, target := harness.StartRedis(t), harness.StartNode(t)
	do(t, database(t, source.Addr, 0), []any{"SET", "zero", 1})
	do(t, database(t, source.Addr, 3), []any{"SET", "three", 1}, []any{"CONFIG", "SET", "requirepass", password})
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte(password+"\r\n"), 0o600))

	output, err := lockserver(t, "import", "redis://:hunter2@"+source.Addr, "--server", target.Addr)
	assert.Error(t, err)
	assert.Contains(t, output, "WRONGPASS")
	assert.NotContains(t, output, "hunter2")

	run(t, harness.Binary(t), "import", "redis://"+source.Addr+"/3", "--source-password-file", file, "--server", target.Addr)
	assert.Equal(t, []string{"three"}, database(t, target.Addr, 3).Keys(t.Context(), "*").Val())
	assert.Empty(t, database(t, target.Addr, 0).Keys(t.Context(), "*").Val())
}

func TestImportWarnsOfWritesToTheSource(t *testing.T) {
	harness.Need(t, "redis-server")
	t.Parallel()
	// Redis is the target here, as a node that was paused for long closes its connections.
	source, target := harness.StartRedis(t), harness.StartRedis(t)
	from := database(t, source.Addr, 0)
	do(t, from, []any{"SET", "token", 1})

	// The import reads the source's INFO, and then waits for the paused target.
	target.Pause()
	importing := harness.NewProcess(t, filepath.Join(t.TempDir(), "import.log"),
		harness.Binary(t), "import", "redis://"+source.Addr, "--server", target.Addr, "--timeout", "2m")
	importing.Start()
	importing.Await("the import to begin", func() error { return contains(from.ClientList(t.Context()).Val(), "cmd=info") })
	do(t, from, []any{"INCR", "token"})
	target.Resume()
	assert.Zero(t, importing.Wait())
	assert.Contains(t, importing.Log(), "WARNING: the source was written to")
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q is not in: %s", part, text)
	}
	return nil
}
