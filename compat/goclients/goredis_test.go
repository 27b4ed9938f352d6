package goclients

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockserver/lockserver/compat/harness"
)

func TestPlainClient(t *testing.T) {
	throughEachRole(t, map[string]func(*testing.T, string){
		"defaults": func(t *testing.T, addr string) { useAsAnApp(t, harness.Client(t, addr), "app") },
		"RESP2, a name and a database": func(t *testing.T, addr string) {
			client := closeLater(t, redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, ClientName: "shop", DB: 3}))
			useAsAnApp(t, client, "app")
			info := must(t, client.ClientInfo(t.Context()))
			require.Equal(t, "shop", info.Name)
			require.Equal(t, 3, info.DB)
			require.Zero(t, must(t, harness.Client(t, addr).DBSize(t.Context())))
		},
	})
}

// These clients must find the cluster from its addresses, and follow it when the node that it named
// as the master dies.
func TestDiscoveringClients(t *testing.T) {
	cluster := harness.StartCluster(t, 3)
	failover := redis.FailoverOptions{MasterName: "lockserver", SentinelAddrs: cluster.Addrs()}
	spread := failover
	spread.SentinelAddrs, spread.RouteRandomly = cluster.Addrs(), true
	clients := map[string]redis.UniversalClient{
		"failover":                   closeLater(t, redis.NewFailoverClient(&failover)),
		"failover, reads anywhere":   closeLater(t, redis.NewFailoverClusterClient(&spread)),
		"cluster":                    closeLater(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs()})),
		"cluster, reads on replicas": closeLater(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), ReadOnly: true})),
	}
	for name, client := range clients {
		t.Run(name, func(t *testing.T) { useAsAnApp(t, client, name) })
	}

	sentinel := redis.NewSentinelClient(&redis.Options{Addr: cluster.Nodes[0].Addr})
	master := must(t, sentinel.GetMasterAddrByName(t.Context(), "lockserver"))
	require.NoError(t, sentinel.Close())
	cluster.Nodes[slices.Index(cluster.Addrs(), net.JoinHostPort(master[0], master[1]))].Kill()

	for name, client := range clients {
		t.Run(name+" after the master died", func(t *testing.T) {
			t.Parallel()
			harness.Await(t, "the client to move on", func() error {
				return errors.Join(client.Set(t.Context(), "{"+name+"}probe", 1, 0).Err(), client.Get(t.Context(), "{"+name+"}probe").Err())
			})
			require.Equal(t, "cached", must(t, client.Get(t.Context(), "{"+name+"}string")))
			addUnderWatch(t, client, "{"+name+"}later")
		})
	}
}

// useAsAnApp does what apps do with one client. Its keys share a hash tag, as cluster clients need.
func useAsAnApp(t *testing.T, client redis.UniversalClient, tag string) {
	ctx, key := t.Context(), func(name string) string { return "{" + tag + "}" + name }

	require.ErrorIs(t, client.Get(ctx, key("string")).Err(), redis.Nil)
	must(t, client.Set(ctx, key("string"), "cached", time.Hour))
	require.InDelta(t, time.Hour, must(t, client.TTL(ctx, key("string"))), float64(time.Minute))
	must(t, client.HSet(ctx, key("hash"), "a", 1, "b", 2))
	require.Equal(t, map[string]string{"a": "1", "b": "2"}, must(t, client.HGetAll(ctx, key("hash"))))
	ranking := []redis.Z{{Score: 1.5, Member: "low"}, {Score: 1700000000123, Member: "high"}}
	must(t, client.ZAdd(ctx, key("zset"), ranking...))
	require.Equal(t, ranking, must(t, client.ZRangeWithScores(ctx, key("zset"), 0, -1)))

	// The first run gets NOSCRIPT, and sends the source.
	script := redis.NewScript("return {redis.call('hincrby', KEYS[1], 'a', ARGV[1]), '" + tag + "'}")
	require.Equal(t, []any{int64(3), tag}, must(t, script.Run(ctx, client, []string{key("hash")}, 2)))
	require.Equal(t, []any{int64(5), tag}, must(t, script.EvalSha(ctx, client, []string{key("hash")}, 2)))

	var members []string
	_, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i := range 2000 {
			members = append(members, strconv.Itoa(i))
			pipe.SAdd(ctx, key("set"), i)
		}
		return nil
	})
	require.NoError(t, err)
	scan := client.SScan(ctx, key("set"), 0, "", 100).Iterator()
	scanned := slices.Sorted(scan.Vals(ctx))
	require.NoError(t, scan.Err())
	require.Equal(t, slices.Sorted(slices.Values(members)), slices.Compact(scanned))

	addUnderWatch(t, client, key("counter"))
	hearOwnMessage(t, client, key("channel"))

	popped := make(chan *redis.StringSliceCmd, 1)
	go func() { popped <- client.BLPop(ctx, harness.Patience, key("queue")) }()
	must(t, client.RPush(ctx, key("queue"), "job"))
	require.Equal(t, []string{key("queue"), "job"}, must(t, <-popped))
}

// addUnderWatch races optimistic transactions, none of whose updates may be lost.
func addUnderWatch(t *testing.T, client redis.UniversalClient, key string) {
	const workers, each = 4, 10
	ctx := t.Context()
	add := func(tx *redis.Tx) error {
		n, err := tx.Get(ctx, key).Int()
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Set(ctx, key, n+1, 0).Err() })
		return err
	}
	var group errgroup.Group
	for range workers {
		group.Go(func() error {
			for added := 0; added < each; {
				if err := client.Watch(ctx, add, key); err == nil {
					added++
				} else if !errors.Is(err, redis.TxFailedErr) {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, fmt.Sprint(workers*each), must(t, client.Get(ctx, key)))
}

func hearOwnMessage(t *testing.T, client redis.UniversalClient, channel string) {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	subscription := client.Subscribe(ctx, channel)
	defer func() { _ = subscription.Close() }()
	_, err := subscription.Receive(ctx)
	require.NoError(t, err)
	require.EqualValues(t, 1, must(t, client.Publish(ctx, channel, "hello")))
	message, err := subscription.ReceiveMessage(ctx)
	require.NoError(t, err)
	require.Equal(t, "hello", message.Payload)
}
