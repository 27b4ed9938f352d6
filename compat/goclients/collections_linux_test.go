package goclients

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func TestOneOperationOnAMillionMembersLogsFewBytes(t *testing.T) {
	const members, batch, fewBytes = 1_000_000, 10_000, 1000
	node, ctx := harness.StartNode(t), t.Context()
	client := closeLater(t, redis.NewClient(&redis.Options{Addr: node.Addr, ReadTimeout: harness.Patience}))
	for first := 0; first < members; first += batch {
		var singles, pairs []any
		for i := first; i < first+batch; i++ {
			singles, pairs = append(singles, i), append(pairs, i, i)
		}
		must(t, client.HSet(ctx, "hash", pairs...))
		must(t, client.RPush(ctx, "list", singles...))
		must(t, client.Do(ctx, append([]any{"ZADD", "zset"}, pairs...)...))
	}

	// The kernel counts all that the node writes. A snapshot could add to that, so take one now.
	must(t, client.Do(ctx, "RAFT", "SNAPSHOT"))
	written := func() uint64 {
		counters, err := (&process.Process{Pid: int32(node.PID())}).IOCounters()
		require.NoError(t, err)
		return counters.WriteBytes
	}
	cost := func(command string) (reply any, bytes uint64) {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		before := written()
		reply = must(t, client.Do(ctx, args...))
		return reply, written() - before
	}
	_, bytes := cost("SET control " + strings.Repeat("x", 10*fewBytes))
	require.Greater(t, bytes, uint64(10*fewBytes), "the count must include the log")

	for _, c := range []struct {
		command string
		reply   any
	}{
		{"HSET hash new 1", 1}, {"HINCRBY hash 500000 1", 500001}, {"HDEL hash 7", 1}, {"EXPIRE hash 1000", 1},
		{"LSET list 500000 x", "OK"}, {"LINSERT list BEFORE x y", members + 1}, {"LREM list 1 y", 1},
		{"LPUSH list z", members + 1}, {"LMOVE list list LEFT RIGHT", "z"}, {"LTRIM list 10000 -1", "OK"},
		{"ZADD zset 0.5 new", 1}, {"ZREM zset 7", 1}, {"ZADD zset CH 1 900000", 1},
		{"ZREMRANGEBYSCORE zset 100000 (110000", 10000}, {"ZREMRANGEBYRANK zset 0 9999", 10000},
		{"RENAME hash renamed", "OK"}, {"DEL zset", 1}, {"FLUSHALL", "OK"},
	} {
		reply, bytes := cost(c.command)
		require.EqualValues(t, c.reply, reply, c.command)
		require.Less(t, bytes, uint64(fewBytes), c.command)
	}
}
