package differential

import (
	"flag"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

// These are defaults: the command line is parsed later.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

func TestCommands(t *testing.T) {
	harness.Need(t, "redis-server")
	redis, lockserver := harness.StartRedis(t), harness.StartNode(t)
	rapid.Check(t, func(t *rapid.T) {
		protocol := rapid.IntRange(2, 3).Draw(t, "protocol")
		client, listener := dialTwins(t, redis.Addr, lockserver.Addr, protocol), dialTwins(t, redis.Addr, lockserver.Addr, protocol)
		client.do("FLUSHALL")
		client.fill(rapid.SampledFrom([]int{0, 0, 8, 300}).Draw(t, "members"))
		client.do("CONFIG", "SET", "notify-keyspace-events", "EA")
		listener.do("PSUBSCRIBE", "*")

		// A few families at a time, so that their keys grow.
		var chosen []string
		for _, family := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(forms))), 2, 4).Draw(t, "families") {
			chosen = append(chosen, forms[family]...)
		}
		step := steps(commands(chosen))
		t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) {
			client.run(step.Draw(t, "step"))
			client.do("PUBLISH", "end", "")
			for channel := ""; channel != "end"; {
				channel = listener.read(nil).Elems[2].Text
			}
		}})
		client.dump()
		listener.do("RESET")
	})
}

// step is a command, a script that calls one, or a transaction of several.
type step struct {
	Script   bool
	Commands [][]string
}

func steps(command *rapid.Generator[[]string]) *rapid.Generator[step] {
	return rapid.Custom(func(t *rapid.T) step {
		switch rapid.IntRange(0, 9).Draw(t, "way") {
		case 5:
			return step{Commands: rapid.SliceOfN(command, 2, 5).Draw(t, "transaction")}
		case 6:
			return step{Script: true, Commands: [][]string{command.Draw(t, "call")}}
		default:
			return step{Commands: [][]string{command.Draw(t, "command")}}
		}
	})
}

// twins is a connection to each server. Whatever it reads must be the same from both.
type twins struct {
	t     *rapid.T
	conns [2]*wire.Conn
}

func dialTwins(t *rapid.T, redis, lockserver string, protocol int) twins {
	pair := twins{t: t}
	for i, addr := range []string{redis, lockserver} {
		conn, err := wire.Dial(addr, protocol)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		pair.conns[i] = conn
	}
	return pair
}

func (p twins) run(s step) {
	switch first := s.Commands[0]; {
	case slices.ContainsFunc(s.Commands, isScan):
		p.do(first...) // servers page differently, so a scan must be followed to its end
	case s.Script:
		p.send(append([]string{"EVAL", "return redis.pcall(unpack(ARGV))", "0"}, first...))
		p.read(func(r wire.Reply) wire.Reply { return normalize(first, r) })
	case len(s.Commands) == 1:
		p.do(first...)
	default:
		p.transact(s.Commands)
	}
}

func isScan(args []string) bool { return strings.HasSuffix(args[0], "SCAN") }

func (p twins) transact(commands [][]string) {
	p.do("MULTI")
	for _, args := range commands {
		p.send(args)
		p.read(nil)
	}
	p.send([]string{"EXEC"})
	p.read(func(r wire.Reply) wire.Reply {
		for i, elem := range r.Elems {
			r.Elems[i] = normalize(commands[i], elem)
		}
		return r
	})
}

func (p twins) do(args ...string) wire.Reply {
	p.t.Logf("%q", args)
	return p.compare(func(conn *wire.Conn) (wire.Reply, error) {
		do := conn.Do
		if isScan(args) {
			do = conn.ScanAll
		}
		reply, err := do(args...)
		return normalize(args, reply), err
	})
}

func (p twins) send(args []string) {
	p.t.Logf("%q", args)
	for _, conn := range p.conns {
		require.NoError(p.t, conn.Send(args...))
	}
}

func (p twins) read(normalize func(wire.Reply) wire.Reply) wire.Reply {
	return p.compare(func(conn *wire.Conn) (wire.Reply, error) {
		reply, err := conn.Read()
		if normalize != nil {
			reply = normalize(reply)
		}
		return reply, err
	})
}

func (p twins) compare(get func(*wire.Conn) (wire.Reply, error)) wire.Reply {
	want, err := get(p.conns[0])
	require.NoError(p.t, err, "Redis")
	got, err := get(p.conns[1])
	require.NoError(p.t, err, "lockserver")
	if got.String() != want.String() {
		p.t.Fatalf("\n     Redis: %v\nlockserver: %v", want, got)
	}
	return want
}

// fill starts one key of each kind with members, as servers hold small and large ones differently.
func (p twins) fill(members int) {
	var singles, pairs []string
	for i := range members {
		singles, pairs = append(singles, strconv.Itoa(i)), append(pairs, strconv.Itoa(i%17), strconv.Itoa(i))
	}
	if members > 0 {
		p.do(append([]string{"RPUSH", "l1"}, pairs...)...)
		p.do(append([]string{"SADD", "t1"}, singles...)...)
		p.do(append([]string{"ZADD", "z1"}, pairs...)...)
		slices.Reverse(pairs)
		p.do(append([]string{"HSET", "h1"}, pairs...)...)
	}
}

// dump compares all that the two servers hold.
func (p twins) dump() {
	readers := map[string][]string{
		"string": {"GET"}, "hash": {"HGETALL"}, "set": {"SMEMBERS"},
		"list": {"LRANGE", "0", "-1"}, "zset": {"ZRANGE", "0", "-1", "WITHSCORES"},
	}
	for _, database := range vocabulary["$database"] {
		p.do("SELECT", database)
		for _, key := range p.do("KEYS", "*").Elems {
			p.do("PEXPIRETIME", key.Text)
			p.do(slices.Insert(slices.Clone(readers[p.do("TYPE", key.Text).Text]), 1, key.Text)...)
		}
	}
}

// normalize hides what Redis leaves open in a command's reply.
func normalize(args []string, r wire.Reply) wire.Reply {
	if args[0][0] == 'Z' { // Redis keeps the sign of a zero score only in large sorted sets
		return r.Rewrite(func(leaf wire.Reply) wire.Reply {
			if leaf.Text == "-0" {
				leaf.Text = "0"
			}
			return leaf
		})
	}
	switch args[0] {
	case "KEYS", "HKEYS", "HVALS", "SMEMBERS", "SUNION", "SINTER", "SDIFF":
		return r.Sorted()
	case "HGETALL":
		return r.SortedPairs()
	case "PEXPIRETIME":
		if r.Kind == wire.Int && r.Text[0] != '-' && !slices.Contains(vocabulary["$deadline"], r.Text) {
			r.Text = "counted from now"
		}
	}
	return r
}
