package command

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// The replies of each command are compared with Redis's in compat/. The tests here cover what Redis
// has no answer for: requests, limits, undo and the replicated state.

const testWallMs = 1_800_000_000_000

// fixture is an executor with a clock that the test drives.
type fixture struct {
	t        testing.TB
	store    *store.Store
	executor *Executor
	client   Client
	time     store.Time
}

func newFixture(t testing.TB, config Config) *fixture {
	config.Log = slog.New(slog.DiscardHandler)
	s := store.New()
	return &fixture{
		t: t, store: s, executor: NewExecutor(s, config),
		client: Client{ID: ConnectionID{"n1", 7, 1}, Addr: "127.0.0.1:5000", User: "default", Admin: true, Protocol: resp.RESP2},
		time:   store.Time{LeaseMs: 1000, WallOffsetMs: testWallMs - 1000},
	}
}

func (f *fixture) now() store.Time { return f.time }

// execute runs a request and gives each reply as one line: "*2 $1 a :5".
func (f *fixture) execute(request string) (reply Reply, lines []string) {
	f.t.Helper()
	reply, err := DecodeReply(f.executor.Execute(request, f.now))
	require.NoError(f.t, err)
	for range reply.Count {
		lines = append(lines, strings.ReplaceAll(strings.TrimSuffix(string(reply.Next()), "\r\n"), "\r\n", " "))
	}
	return reply, lines
}

// pipeline sends the rest of the commands whenever the executor stops early, as a connection does.
func (f *fixture) pipeline(commands ...[]string) (all []string) {
	f.t.Helper()
	for len(all) < len(commands) {
		_, lines := f.execute(NewRequest(f.client, commands[len(all):]...))
		require.NotEmpty(f.t, lines)
		all = append(all, lines...)
	}
	return all
}

func (f *fixture) do(args ...string) string {
	f.t.Helper()
	return f.pipeline(args)[0]
}

// run is do for a command without spaces in its arguments.
func (f *fixture) run(line string) string {
	f.t.Helper()
	return f.do(strings.Fields(line)...)
}

func (f *fixture) exec(watches []Watch, commands ...[]string) (Reply, []string) {
	f.t.Helper()
	var r Request
	r.SetClient(f.client)
	r.BeginTransaction(watches)
	for _, args := range commands {
		r.Add(args)
	}
	return f.execute(r.String())
}

func (f *fixture) node(request string) string {
	f.t.Helper()
	text, err := DecodeNodeReply(f.executor.Execute(request, f.now))
	require.NoError(f.t, err)
	return text
}

func (f *fixture) commit() []store.Change {
	changes := f.store.Seal()
	f.store.Commit()
	return changes
}

// messages commits, and gives "channel payload" for each message since the last commit.
func (f *fixture) messages() (messages []string) {
	for _, c := range f.commit() {
		if c.Op == store.OpPublish {
			messages = append(messages, c.Key+" "+c.Value)
		}
	}
	return messages
}

func words(line string) []string { return strings.Fields(line) }

// A reentrant lock that makes the calls of Redisson's. KEYS: lock, channel, latch. ARGV: lease, holder.
const (
	lockScript = `
		if redis.call('exists', KEYS[1]) == 0 or redis.call('hexists', KEYS[1], ARGV[2]) == 1 then
			redis.call('hincrby', KEYS[1], ARGV[2], 1)
			redis.call('pexpire', KEYS[1], ARGV[1])
			return nil
		end
		return redis.call('pttl', KEYS[1])`
	renewScript = `
		if redis.call('hexists', KEYS[1], ARGV[2]) == 0 then return 0 end
		return redis.call('pexpire', KEYS[1], ARGV[1])`
	unlockScript = `
		local earlier = redis.call('get', KEYS[3])
		if earlier ~= false then return tonumber(earlier) end
		if redis.call('hexists', KEYS[1], ARGV[2]) == 0 then return nil end
		local freed = 0
		if redis.call('hincrby', KEYS[1], ARGV[2], -1) > 0 then
			redis.call('pexpire', KEYS[1], ARGV[1])
		else
			redis.call('del', KEYS[1])
			redis.call('publish', KEYS[2], 0)
			freed = 1
		end
		redis.call('set', KEYS[3], freed, 'px', 18000)
		return freed`
	testHolder = "0c1f4a52-7d0e-4b8e-9a57-3f6b1f0d2c44:41"
)

func lockArguments(command, script, name, latchID string) []string {
	return []string{command, script, "3", name, "redisson_lock__channel:{" + name + "}", "redisson_unlock_latch:{" + name + "}:" + latchID, "30000", testHolder}
}
