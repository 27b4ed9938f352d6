package server_test

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/server"
	"github.com/lockserver/lockserver/server/servertest"
)

const askMaster = "SENTINEL GET-MASTER-ADDR-BY-NAME lockserver"

func hostAndPort(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return `"` + host + `" "` + port + `"`
}

// agreedMaster waits until the nodes name one of themselves as master, and the others as replicas.
func agreedMaster(t *testing.T, nodes ...*servertest.Node) (master *servertest.Node, others []*servertest.Node) {
	t.Helper()
	first := dial(t, nodes[0].Addr())
	eventually(t, func() bool {
		reply := first.do(askMaster)
		i := slices.IndexFunc(nodes, func(n *servertest.Node) bool { return strings.Contains(reply, hostAndPort(n.Addr())) })
		if i >= 0 {
			master, others = nodes[i], slices.Delete(slices.Clone(nodes), i, i+1)
		}
		return i >= 0
	})
	for _, n := range nodes {
		c := dial(t, n.Addr())
		c.until(askMaster, hostAndPort(master.Addr()))
		c.until("SENTINEL MASTER lockserver", `"num-slaves" "`+strconv.Itoa(len(others))+`"`)
	}
	return master, others
}

func TestEveryDiscoveryCommandNamesTheSameMaster(t *testing.T) {
	cluster := startCluster(t)
	master, replicas := agreedMaster(t, cluster.Nodes...)
	_, port, _ := net.SplitHostPort(master.Addr())
	masterID := strings.Trim(dial(t, master.Addr()).do("CLUSTER MYID"), `"`)
	for _, n := range cluster.Nodes {
		c := dial(t, n.Addr())
		assert.Regexp(t, masterID+" "+master.Addr()+`@0 (myself,)?master - 0 0 1 connected 0-16383\n`, c.do("CLUSTER NODES"))
		assert.Regexp(t, replicas[0].Addr()+`@0 (myself,)?slave `+masterID, c.do("CLUSTER NODES"))
		assert.Contains(t, c.do("CLUSTER SLOTS"), `*[*[:0 :16383 *["127.0.0.1" :`+port+` "`+masterID+`"`)
		assert.Contains(t, c.do("CLUSTER SHARDS"), `"role" "master" "health" "online" "port" :`+port)
		assert.Contains(t, c.do("CLUSTER INFO"), "cluster_state:ok")
		assert.Equal(t, 2, strings.Count(c.do("SENTINEL SLAVES lockserver"), `"master-port" "`+port+`"`))
		assert.Equal(t, 2, strings.Count(c.do("SENTINEL SENTINELS lockserver"), `"flags" "sentinel"`))
		assert.Equal(t, n == master, c.info("role") == "master")
		assert.Equal(t, n == master, strings.HasPrefix(c.do("ROLE"), `*["master"`))
		c.expect("SENTINEL GET-MASTER-ADDR-BY-NAME other", "*-1")
		c.expect("MSET a 1 b 2", "+OK")
	}
}

func TestTheMasterChangesOnlyWhenItsNodeIsGone(t *testing.T) {
	cluster := startCluster(t)
	master, others := agreedMaster(t, cluster.Nodes...)
	events := dial(t, others[0].Addr())
	events.do("SUBSCRIBE +switch-master")
	c := dial(t, others[0].Addr())
	c.expect("RAFT TRANSFER "+others[1].ID(), "+OK")
	c.expect("SET k v", "+OK")
	still, _ := agreedMaster(t, cluster.Nodes...)
	require.Same(t, master, still)

	master.Kill()
	next, _ := agreedMaster(t, others...)
	assert.Same(t, others[1], next, "the leader is preferred")
	addresses := strings.ReplaceAll(master.Addr()+" "+next.Addr(), ":", " ")
	assert.Equal(t, `*["message" "+switch-master" "lockserver `+addresses+`"]`, events.read())

	master.Restart()
	still, _ = agreedMaster(t, cluster.Nodes...)
	assert.Same(t, next, still)
}

const (
	// As Redisson 3.16.8 sends them.
	oldRenewal = "if (redis.call('hexists', KEYS[1], ARGV[2]) == 1) then redis.call('pexpire', KEYS[1], ARGV[1]); return 1; end; return 0;"
	owner      = "0b7f1c52-7a3e-4c1d-9d55-3f0e8a6b2c11:42"
)

func TestACutOffNodeRefusesAndSendsItsClientsAway(t *testing.T) {
	cluster := startCluster(t)
	master, others := agreedMaster(t, cluster.Nodes...)
	idle, subscriber, blocked := dial(t, master.Addr()), dial(t, master.Addr()), blockOn(t, master.Addr(), "BLPOP q 0")
	subscriber.do("SUBSCRIBE news")
	cluster.Partition(master)
	for _, c := range []*client{idle, subscriber, blocked} {
		assert.Equal(t, closed, c.read())
	}

	const notApplied = " this node cannot reach a leader with a quorum; the command was not applied"
	expected := map[*client][]string{}
	for request, replies := range map[string][]string{
		"SET k 1\r\nPING\r\nGET k\r\n":                       {"-TRYAGAIN" + notApplied, "+PONG", "-TRYAGAIN" + notApplied},
		"MULTI\r\nSET k 1\r\nEXEC\r\n":                       {"+OK", "+QUEUED", "-TRYAGAIN" + notApplied},
		"SUBSCRIBE news\r\n":                                 {},
		encode("EVAL", "return 1", "1", "k", "30000", owner): {"-ERR" + notApplied},
		encode("EVAL", oldRenewal, "1", "k", "30000", owner): {},
	} {
		c := dial(t, master.Addr())
		c.write(request)
		expected[c] = append(replies, closed)
	}
	probe := dial(t, master.Addr())
	assert.Contains(t, probe.do(askMaster), "-ERR this node is cut off")
	assert.Contains(t, probe.do("CLUSTER NODES"), "-ERR this node is cut off")
	assert.Equal(t, "slave", probe.info("role"))
	for c, replies := range expected {
		for _, reply := range replies {
			assert.Equal(t, reply, c.read())
		}
	}
	agreedMaster(t, others...)

	cluster.Heal()
	c := dial(t, master.Addr())
	c.until("EXISTS k", ":0")
	c.until("PUBLISH news x", ":0")
	agreedMaster(t, cluster.Nodes...)
}

func TestAWriteThatMayStillCommitIsNotCalledRetryable(t *testing.T) {
	cluster := startCluster(t)
	leader := cluster.Leader()
	c, reader := dial(t, leader.Addr()), dial(t, leader.Addr())
	reader.expect("PING", "+PONG")
	cluster.Partition(leader)
	reader.send("GET n")
	reply := c.do("INCR n")
	if strings.HasPrefix(reply, "-TRYAGAIN") {
		t.Log("the leader had stepped down before the command came")
	} else {
		assert.Contains(t, reply, "-ERR outcome unknown")
	}
	assert.Contains(t, reader.read(), "-TRYAGAIN")
	cluster.Heal()
	dial(t, leader.Addr()).until("EXISTS n", ":0")
}

func TestCloseHandsOverAndAnswersEverythingItApplied(t *testing.T) {
	cluster := startCluster(t, func(c *server.Config) { c.DrainTime = 300 * time.Millisecond })
	master, others := agreedMaster(t, cluster.Nodes...)
	c, elsewhere := dial(t, master.Addr()), dial(t, others[0].Addr())
	c.expect("RAFT TRANSFER "+master.ID(), "+OK")
	c.expect("INCR n", ":1")
	stopping := master.Server()
	stopped := make(chan error)
	go func() { stopped <- stopping.Close() }()

	count, sawNextMaster := 1, false
	for ; ; count++ {
		c.Write([]byte("INCR n\r\n" + askMaster + "\r\n")) //nolint:errcheck // the read shows a closed connection
		reply := c.read()
		if reply == closed {
			break
		}
		require.Equal(t, ":"+strconv.Itoa(count+1), reply)
		named := c.read()
		require.True(t, strings.HasPrefix(named, "*["), "discovery must have no gap: %s", named)
		if !strings.Contains(named, hostAndPort(master.Addr())) {
			sawNextMaster = true
			require.False(t, stopping.Ready())
		}
	}
	require.NoError(t, <-stopped)
	assert.True(t, sawNextMaster, "the node must serve on after it has named its successor")
	elsewhere.expect("GET n", `"`+strconv.Itoa(count)+`"`)
	agreedMaster(t, others...)
}

func TestAClosingMasterDefersEachRedissonLockScriptOnce(t *testing.T) {
	cluster := startCluster(t, func(c *server.Config) { c.DrainTime = patience })
	master, _ := agreedMaster(t, cluster.Nodes...)
	c := dial(t, master.Addr())
	script := "EVALSHA " + c.do(`SCRIPT LOAD "return redis.call('hincrby', KEYS[1], 'holds', 1)"`) + " 1 n "
	renewal := "EVALSHA " + c.do(`SCRIPT LOAD "return redis.call('pexpire', KEYS[1], 30000)"`) + " 1 n "
	c.expect(script+owner, ":1")
	stopping := master.Server()
	stopped := make(chan error)
	go func() { stopped <- stopping.Close() }()
	eventually(t, func() bool {
		return c.do("HGET n holds") == `"1"` && !strings.Contains(c.do(askMaster), hostAndPort(master.Addr()))
	})

	for _, count := range []string{":2", ":3"} {
		assert.Contains(t, c.do(script+owner), "-TRYAGAIN")
		c.expect(script+owner, count)
	}
	c.expect(script+"another-client", ":4")
	c.expect(renewal+owner, ":1")
	c.Close()
	require.NoError(t, <-stopped)
}

func TestAClosingMasterWaitsForAnIdleClusterClientToLeave(t *testing.T) {
	cluster := startCluster(t, func(c *server.Config) { c.DrainTime = patience })
	master, _ := agreedMaster(t, cluster.Nodes...)
	c := dial(t, master.Addr())
	c.do("CLUSTER NODES")
	c.expect("SET k v", "+OK")
	stopping := master.Server()
	go stopping.Close()
	select {
	case <-stopping.Done():
		require.Fail(t, "the master left before its client had looked again")
	case <-time.After(3 * time.Second):
	}
	c.expect("GET k", `"v"`)
	c.Close()
	require.NoError(t, stopping.Wait())
}

func TestOnlyAnonymousClientsAreToldOfTheFormerMaster(t *testing.T) {
	cluster := startCluster(t)
	master, others := agreedMaster(t, cluster.Nodes...)
	assert.NotContains(t, dial(t, others[0].Addr()).do("CLUSTER NODES"), "fail")
	master.Kill()
	agreedMaster(t, others...)

	line := " " + master.Addr() + "@0,0.0.0.0 master,fail - 0 0 0 disconnected 0\n"
	for greeting, told := range map[string]bool{
		"PING": true, "CLIENT SETNAME shop": true,
		"HELLO 3": false, "CLIENT SETINFO LIB-NAME jedis": false, "CLIENT SETNAME lettuce#ClusterTopologyRefresh": false,
	} {
		c := dial(t, others[0].Addr())
		c.do(greeting)
		assert.Equal(t, told, strings.Contains(c.do("CLUSTER NODES"), line), greeting)
	}
}

func TestANodeWhoseDiskFailsStopsWithTheCause(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	s, err := server.Start(t.Context(), server.Config{Listen: "127.0.0.1:0", DataDir: dir, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	c := dial(t, s.Addr())
	c.expect("SET k v", "+OK")
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	c.send("RAFT SNAPSHOT")
	select {
	case <-s.Done():
	case <-time.After(patience):
		require.Fail(t, "the node goes on", "%v", s.Kill())
	}
	assert.ErrorIs(t, s.Wait(), syscall.ENOTDIR)
	assert.False(t, s.Ready())
}

func TestRaftSubcommands(t *testing.T) {
	cluster := startCluster(t)
	c, removed := dial(t, cluster.Leader().Addr()), cluster.Follower()
	value := strings.Repeat("0123456789", 250_000)
	c.write(encode("SET", "big", value))
	require.Equal(t, "+OK", c.read())

	follower := dial(t, removed.Addr())
	var backup strings.Builder
	for chunk := follower.do("RAFT BACKUP"); chunk != "nil"; chunk = follower.do("RAFT BACKUP") {
		backup.WriteString(chunk[1 : len(chunk)-1])
	}
	restored, _, err := raftfsm.ReadSnapshot(strings.NewReader(backup.String()))
	require.NoError(t, err)
	assert.Equal(t, value, restored.Peek(0, "big").Text())
	abandoned := dial(t, removed.Addr())
	abandoned.do("RAFT BACKUP")
	abandoned.Close()

	eventually(t, func() bool { return c.do("RAFT DIGEST") == follower.do("RAFT DIGEST") })
	assert.Equal(t, 3, strings.Count(c.do("RAFT MEMBERS"), `"reachable" :1`))
	assert.Contains(t, c.do("RAFT REMOVE nosuch"), "-ERR ")
	c.expect("RAFT REMOVE "+removed.ID(), "+OK")
	assert.NotContains(t, c.do("RAFT MEMBERS"), removed.Addr())
	c.until("CLUSTER INFO", "cluster_known_nodes:2")
}
