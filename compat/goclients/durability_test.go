package goclients

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/go-redsync/redsync/v4"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// grants keeps each lock that was acknowledged, with its holder's value.
type grants struct {
	mu     sync.Mutex
	values map[string]string
}

func (g *grants) count() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.values)
}

// take takes new locks through addr until ctx ends. An attempt that fails promises nothing.
func (g *grants) take(ctx context.Context, addr, prefix string) {
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer func() { _ = client.Close() }()
	locks := newRedsync(client)
	for i := 0; ctx.Err() == nil; i++ {
		mutex := locks.NewMutex(prefix+strconv.Itoa(i), redsync.WithExpiry(longLease))
		if mutex.TryLockContext(ctx) == nil {
			g.mu.Lock()
			g.values[mutex.Name()] = mutex.Value()
			g.mu.Unlock()
		}
	}
}

func (g *grants) awaitMore(t *testing.T) {
	want := g.count() + 300
	harness.Await(t, "more grants", func() error {
		if got := g.count(); got < want {
			return fmt.Errorf("%d of %d", got, want)
		}
		return nil
	})
}

func TestKillsLoseNoAcknowledgedLock(t *testing.T) {
	cluster := harness.StartCluster(t, 3, "--snapshot-entries", "200")
	granted := &grants{values: map[string]string{}}
	ctx, stop := context.WithCancel(t.Context())
	var takers sync.WaitGroup
	defer takers.Wait()
	defer stop()
	for i := range 9 {
		takers.Go(func() { granted.take(ctx, cluster.Nodes[i%3].Addr, fmt.Sprintf("lock:%d:", i)) })
	}
	for range 2 {
		granted.awaitMore(t)
		cluster.Leader().Kill()
		granted.awaitMore(t)
		cluster.Start()
		granted.awaitMore(t)
		cluster.Kill()
		cluster.Start()
	}
	stop()
	takers.Wait()

	for _, node := range cluster.Nodes {
		pipe := harness.Client(t, node.Addr).Pipeline()
		values, leases := map[string]*redis.StringCmd{}, map[string]*redis.DurationCmd{}
		for name := range granted.values {
			values[name], leases[name] = pipe.Get(t.Context(), name), pipe.PTTL(t.Context(), name)
		}
		_, _ = pipe.Exec(t.Context()) // each command has its own error
		for name, value := range granted.values {
			require.Equal(t, value, must(t, values[name]), "%s through %s", name, node.ID)
			require.Greater(t, must(t, leases[name]), longLease/2, name)
		}
	}
}

func TestANodeThatWasDownPastASnapshotCatchesUp(t *testing.T) {
	cluster := harness.StartCluster(t, 3, "--snapshot-entries", "100")
	late, ctx := cluster.Follower(), t.Context()
	client := harness.Client(t, cluster.Leader().Addr)
	must(t, client.Set(ctx, "deleted meanwhile", 1, 0))
	before := awaitSameDigest(t, cluster)
	late.Kill()

	must(t, client.Del(ctx, "deleted meanwhile"))
	sha := must(t, client.ScriptLoad(ctx, "return redis.call('llen', KEYS[1])"))
	const entries = 1000
	for i := range entries {
		_, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			pipe.Set(ctx, "string"+strconv.Itoa(i), i, 0)
			pipe.HSet(ctx, "hash", i, i)
			pipe.RPush(ctx, "list", i)
			pipe.SAdd(ctx, "set", i)
			pipe.ZAdd(ctx, "zset", redis.Z{Score: float64(i), Member: i})
			return nil
		})
		require.NoError(t, err)
	}
	must(t, client.Expire(ctx, "hash", longLease))
	must(t, client.Do(ctx, "RAFT", "SNAPSHOT"))

	logged := len(late.Log())
	late.Restart()
	require.NotEqual(t, before, awaitSameDigest(t, cluster))
	require.Contains(t, late.Log()[logged:], "installing a snapshot from the leader")
	require.EqualValues(t, entries, must(t, harness.Client(t, late.Addr).EvalSha(ctx, sha, []string{"list"})))
}

// awaitSameDigest waits until all nodes are at one index. There their states must be the same.
func awaitSameDigest(t *testing.T, cluster *harness.Cluster) (digest any) {
	var clients []*redis.Client
	for _, addr := range cluster.Addrs() {
		clients = append(clients, harness.Client(t, addr))
	}
	harness.Await(t, "all nodes to reach one index", func() error {
		var first []any
		for _, client := range clients {
			reply, err := client.Do(t.Context(), "RAFT", "DIGEST").Slice()
			if err != nil {
				return err
			}
			if first == nil {
				first = reply
			}
			if reply[0] != first[0] {
				return fmt.Errorf("indexes %v and %v", first[0], reply[0])
			}
			require.Equal(t, first[1], reply[1], "digests at index %v", first[0])
		}
		digest = first[1]
		return nil
	})
	return digest
}
