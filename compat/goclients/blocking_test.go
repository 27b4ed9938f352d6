package goclients

import (
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

// block sends a blocking pop on a bare connection, which unlike go-redis never sends it again.
func block(t *testing.T, cluster *harness.Cluster, node *harness.Node, args ...string) *wire.Conn {
	conn, err := wire.Dial(node.Addr, 2)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.Send(args...))
	awaitBlocked(t, cluster, node, "1")
	return conn
}

func awaitBlocked(t *testing.T, cluster *harness.Cluster, node *harness.Node, want string) {
	harness.Await(t, "blocked clients", func() error {
		info, err := cluster.Info(node, "clients")
		if err == nil && info["blocked_clients"] != want {
			return fmt.Errorf("%s has %q, not %s", node.ID, info["blocked_clients"], want)
		}
		return err
	})
}

func requireReply(t *testing.T, conn *wire.Conn, want string) {
	t.Helper()
	reply, err := conn.Read()
	require.NoError(t, err)
	require.Equal(t, want, reply.String())
}

func TestBlockedPopsSurviveALeaderChange(t *testing.T) {
	cluster, ctx := harness.StartCluster(t, 3), t.Context()

	// After a transfer the old leader's own client is still served.
	leader, follower := cluster.Leader(), cluster.Follower()
	onLeader, onFollower := block(t, cluster, leader, "BLPOP", "a", "0"), block(t, cluster, follower, "BZPOPMIN", "z", "0")
	client := harness.Client(t, follower.Addr)
	must(t, client.Do(ctx, "RAFT", "TRANSFER", follower.ID))
	must(t, client.RPush(ctx, "a", "first"))
	must(t, client.ZAdd(ctx, "z", redis.Z{Score: 2, Member: "second"}))
	requireReply(t, onLeader, `["a", "first"]`)
	requireReply(t, onFollower, `["z", "second", "2"]`)

	// After a kill one of the two waiters is on the new leader, and one on its follower.
	leader = cluster.Leader()
	waiters := map[string]*wire.Conn{}
	for _, node := range cluster.Nodes {
		if node != leader {
			waiters[node.ID] = block(t, cluster, node, "BLMOVE", node.ID, "done", "LEFT", "RIGHT", "0")
		}
	}
	leader.Kill()
	client = harness.Client(t, cluster.Leader().Addr)
	for id, waiter := range waiters {
		must(t, client.RPush(ctx, id, "job", "spare"))
		requireReply(t, waiter, `"job"`)
		require.Equal(t, []string{"spare"}, must(t, client.LRange(ctx, id, 0, -1)))
	}
	require.Equal(t, []string{"job", "job"}, must(t, client.LRange(ctx, "done", 0, -1)))
}

func TestAClientThatIsGoneIsHandedNothing(t *testing.T) {
	cluster := harness.StartCluster(t, 3)
	for _, node := range []*harness.Node{cluster.Leader(), cluster.Follower()} {
		require.NoError(t, block(t, cluster, node, "BLPOP", "queue", "0").Close())
		awaitBlocked(t, cluster, node, "0")
		next := block(t, cluster, node, "BLPOP", "queue", "0")
		must(t, harness.Client(t, node.Addr).RPush(t.Context(), "queue", "job"))
		requireReply(t, next, `["queue", "job"]`)
	}
}
