package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/server"
)

func TestSubscribersGetEveryMessageInOrderThroughLeaderChanges(t *testing.T) {
	cluster := startCluster(t)
	var subscribers []*client
	for i, subscription := range []string{"SUBSCRIBE news", "PSUBSCRIBE n*", "SUBSCRIBE news"} {
		c := dial(t, cluster.Nodes[i].Addr())
		c.do(subscription)
		subscribers = append(subscribers, c)
	}
	publisher := dial(t, cluster.Follower().Addr())
	const messages = 60
	for i := range messages {
		if i%20 == 10 {
			publisher.expect("RAFT TRANSFER", "+OK")
		}
		publisher.expect(fmt.Sprint("PUBLISH news ", i), ":3")
	}
	for _, c := range subscribers {
		for i := range messages {
			require.Regexp(t, fmt.Sprintf(`message" .*"news" "%d"]$`, i), c.read())
		}
	}
}

// The publisher's count says which messages were committed during a subscription.
func TestASubscriptionCoversExactlyTheMessagesCountedForIt(t *testing.T) {
	cluster := startCluster(t)
	publisher, subscriber := dial(t, cluster.Leader().Addr()), dial(t, cluster.Follower().Addr())
	var counted, received []string
	for round := range 30 {
		for i := range 6 {
			switch i {
			case 1:
				subscriber.send("SUBSCRIBE news")
			case 3 + round%2:
				subscriber.send("UNSUBSCRIBE")
			}
			if id := strconv.Itoa(round*10 + i); publisher.do("PUBLISH news "+id) == ":1" {
				counted = append(counted, `*["message" "news" "`+id+`"]`)
			}
		}
		require.Equal(t, `*["subscribe" "news" :1]`, subscriber.read())
		for reply := subscriber.read(); reply != `*["unsubscribe" "news" :0]`; reply = subscriber.read() {
			received = append(received, reply)
		}
	}
	assert.NotEmpty(t, counted)
	assert.Equal(t, counted, received)
}

func TestSubscriptionsEndWithTheirConnectionBootAndNode(t *testing.T) {
	cluster := startCluster(t)
	observer, node := dial(t, cluster.Leader().Addr()), cluster.Follower()
	for _, end := range []func(*client){
		func(c *client) { c.Close() },
		func(*client) { node.Restart() },
		func(*client) { node.Kill() },
	} {
		c := dial(t, node.Addr())
		c.do("SUBSCRIBE news")
		c.do("PSUBSCRIBE n*")
		observer.expect("PUBLISH news x", ":2")
		end(c)
		observer.until("PUBLISH news x", ":0")
	}
}

func TestASubscriberIsClosedWhenASnapshotSkipsMessages(t *testing.T) {
	cluster := startCluster(t, func(c *server.Config) { c.SnapshotEntries = 4 })
	leader, node := dial(t, cluster.Leader().Addr()), cluster.Follower()
	subscriber := dial(t, node.Addr())
	subscriber.do("SUBSCRIBE news")
	cluster.Partition(node)
	const messages = 40
	for i := range messages {
		leader.do(fmt.Sprint("PUBLISH news ", i))
	}
	leader.expect("RAFT SNAPSHOT", "+OK")
	cluster.Heal()
	// The leader goes on with the entries that it was sending when the link broke.
	received := 0
	for reply := subscriber.read(); reply != closed; reply = subscriber.read() {
		require.Equal(t, fmt.Sprintf(`*["message" "news" "%d"]`, received), reply)
		received++
	}
	assert.Less(t, received, messages)
	leader.until("PUBLISH news x", ":0")
}

func TestSubscribeOutlastsAnElection(t *testing.T) {
	cluster := startCluster(t)
	c := dial(t, cluster.Follower().Addr())
	cluster.Leader().Kill()
	c.expect("SUBSCRIBE news", `*["subscribe" "news" :1]`)
}

func blockOn(t *testing.T, address, pop string) *client {
	t.Helper()
	c, observer := dial(t, address), dial(t, address)
	id := c.do("CLIENT ID")[1:]
	c.send(pop)
	observer.until("CLIENT LIST ID "+id, "flags=b")
	return c
}

func TestBlockedPopsAreServedInOrderAndSurviveTheLeader(t *testing.T) {
	cluster := startCluster(t)
	address := cluster.Follower().Addr()
	var workers []*client
	for range 5 {
		workers = append(workers, blockOn(t, address, "BLPOP other jobs 0"))
	}
	gone := workers[1]
	workers = append(workers[:1], workers[2:]...)
	gone.Close()
	producer := dial(t, address)
	producer.until("INFO clients", "blocked_clients:4")

	cluster.Leader().Kill()
	producer.send("RPUSH jobs 0 1 2 3 4")
	require.Equal(t, ":5", producer.read())
	for i, worker := range workers {
		assert.Equal(t, fmt.Sprintf(`*["jobs" "%d"]`, i), worker.read())
	}
	producer.expect("LRANGE jobs 0 -1", `*["4"]`)
}

func TestANewPopDoesNotOvertakeABlockedOne(t *testing.T) {
	node := startNode(t)
	first, second := blockOn(t, node.Addr(), "BLPOP jobs 0"), blockOn(t, node.Addr(), "BLPOP jobs 0")
	late := dial(t, node.Addr())
	late.send("RPUSH jobs a b c", "BLPOP jobs 0")
	assert.Equal(t, []string{`*["jobs" "a"]`, `*["jobs" "b"]`, ":3", `*["jobs" "c"]`}, []string{first.read(), second.read(), late.read(), late.read()})
}

func TestEveryWayOfFillingAKeyWakesItsPop(t *testing.T) {
	node := startNode(t)
	producer := dial(t, node.Addr())
	for _, c := range []struct{ pop, fill, reply string }{
		{"BLPOP q 0", "RPUSH x 1 ; RENAME x q", `*["q" "1"]`},
		{"BLPOP q 0", "RPUSH x 1 ; COPY x q ; DEL x", `*["q" "1"]`},
		{"BLPOP q 0", "SELECT 1 ; RPUSH q 1 ; MOVE q 0 ; SELECT 0", `*["q" "1"]`},
		{"BLPOP q 0", "SELECT 1 ; RPUSH q 1 ; SWAPDB 0 1 ; SELECT 0", `*["q" "1"]`},
		{"BLPOP q 0", "SADD x 1 ; SORT x STORE q ; DEL x", `*["q" "1"]`},
		{"BLPOP q 0", "ZADD q 1 m ; DEL q ; RPUSH q 1", `*["q" "1"]`},
		{"BLMOVE q r LEFT LEFT 0", `EVAL "redis.call('rpush','q',1)" 0`, `"1"`},
		{"BLMPOP 0 2 p q LEFT", "MULTI ; RPUSH q 1 ; EXEC", `*["q" *["1"]]`},
		{"BZPOPMIN z 0", "ZADD y 1 m ; ZUNIONSTORE z 1 y", `*["z" "m" "1"]`},
	} {
		waiter := blockOn(t, node.Addr(), c.pop)
		for line := range strings.SplitSeq(c.fill, " ; ") {
			producer.do(line)
		}
		assert.Equal(t, c.reply, waiter.read(), c.fill)
	}
}
