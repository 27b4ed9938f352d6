package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/lockserver/lockserver/store"
)

const (
	patience     = 30 * time.Second
	slowIncrTime = 100 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// counters is an executor of the requests "get KEY", "incr KEY", "slow KEY", "lease KEY MS" and "fill KEY BYTES".
// No client waits for those on the key "unawaited".
type counters struct {
	st      *store.Store
	lastKey string
}

func (c *counters) Awaited() bool { return c.lastKey != "unawaited" }

func (c *counters) Execute(request string, now func() store.Time) []byte {
	c.st.SetTime(now())
	words := strings.Fields(request)
	c.lastKey = words[1]
	value, _ := strconv.Atoi(c.st.Lookup(0, words[1]).Text())
	switch words[0] {
	case "slow":
		time.Sleep(slowIncrTime)
		fallthrough
	case "incr":
		value++
		c.st.SetString(0, words[1], strconv.Itoa(value), store.NoDeadline)
	case "lease":
		ms, _ := strconv.ParseInt(words[2], 10, 64)
		c.st.SetString(0, words[1], "1", c.st.Time().LeaseMs+ms)
	case "fill":
		size, _ := strconv.Atoi(words[2])
		c.st.SetString(0, words[1], strings.Repeat("x", size), store.NoDeadline)
	}
	return []byte(strconv.Itoa(value))
}

func (c *counters) Sweep(now func() store.Time) bool {
	c.st.SetTime(now())
	return c.st.ExpireDue(100) == 100
}

type testNode struct {
	*Node
	t       *testing.T
	cfg     Config
	address string
	skips   atomic.Int64
}

func (*testNode) Committed([]store.Change) {}
func (n *testNode) Skipped()               { n.skips.Add(1) }

func (n *testNode) tryStart() error {
	cfg := n.cfg
	if n.address != "" {
		listener, err := net.Listen("tcp", n.address)
		require.NoError(n.t, err)
		cfg.PeerListener = listener
	}
	st := store.New()
	node, err := Start(cfg, st, &counters{st: st}, n)
	if err == nil {
		n.Node = node
		n.t.Cleanup(func() { require.NoError(n.t, node.Close()) })
	}
	return err
}

func (n *testNode) start() {
	n.t.Helper()
	require.NoError(n.t, n.tryStart())
}

func (n *testNode) stop() { require.NoError(n.t, n.Close()) }

func (n *testNode) awaitReady() {
	n.t.Helper()
	eventually(n.t, n.cfg.ID+" is a ready voter", func() bool { s := n.Status(); return s.Ready && s.Voter })
}

// do repeats a request for as long as it is known not to be applied.
func (n *testNode) do(request string) string {
	n.t.Helper()
	for deadline := time.Now().Add(patience); ; {
		reply, err := n.NewCaller().Do(request)
		if !errors.Is(err, ErrNotApplied) || time.Now().After(deadline) {
			require.NoError(n.t, err)
			return string(reply)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "timed out waiting until %s", what)
	}
}

// testCluster is nodes in this process, on links that a test can hold up or break.
type testCluster struct {
	t     *testing.T
	nodes []*testNode

	mu    sync.Mutex
	held  map[[2]string]bool // by sender and receiver
	conns []*testConn
}

// nextPort counts through ports that no outgoing connection takes while it is down.
var nextPort atomic.Int32

func freeAddress(t *testing.T) string {
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 2000+(os.Getpid()*131+int(nextPort.Add(1)))%4000)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("no free port")
	return ""
}

func newCluster(t *testing.T, size int) *testCluster {
	c := &testCluster{t: t, held: make(map[[2]string]bool)}
	peers := make(map[string]string)
	for range size {
		n := c.add()
		n.cfg.Peers, peers[n.cfg.ID] = peers, n.address
	}
	return c
}

func startCluster(t *testing.T, size int) *testCluster {
	c := newCluster(t, size)
	c.start()
	return c
}

func (c *testCluster) start() {
	for _, n := range c.nodes {
		n.start()
	}
	for _, n := range c.nodes {
		n.awaitReady()
	}
}

// add makes a node, not yet started.
func (c *testCluster) add() *testNode {
	name := "n" + strconv.Itoa(len(c.nodes)+1)
	n := &testNode{t: c.t, address: freeAddress(c.t)}
	n.cfg = Config{
		ID: name, Dir: c.t.TempDir(), Logger: slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("node", name),
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return nil, err
			}
			tc := &testConn{Conn: conn, cluster: c, from: n.address, to: address}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.conns = append(c.conns, tc)
			return tc, nil
		},
	}
	c.nodes = append(c.nodes, n)
	return n
}

// roles waits for a ready leader among the nodes, or else among all.
func (c *testCluster) roles(among ...*testNode) (leader *testNode, others []*testNode) {
	c.t.Helper()
	if len(among) == 0 {
		among = c.nodes
	}
	eventually(c.t, "there is a leader", func() bool {
		leader, others = nil, nil
		for _, n := range among {
			if leader == nil && n.raft.State() == raft.Leader && n.Status().Ready {
				leader = n
			} else {
				others = append(others, n)
			}
		}
		return leader != nil
	})
	return leader, others
}

// hold keeps back all that one node sends to the others, until heal.
func (c *testCluster) hold(from *testNode, to ...*testNode) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range to {
		c.held[[2]string{from.address, n.address}] = true
	}
}

func (c *testCluster) isolate(n *testNode) {
	for _, other := range c.nodes {
		c.hold(n, other)
		c.hold(other, n)
	}
}

func (c *testCluster) heal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.held)
}

// breakLinks closes each connection that the node has dialled.
func (c *testCluster) breakLinks(from *testNode) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		if conn.from == from.address {
			_ = conn.Close()
		}
	}
}

// requireSameState waits until the nodes have applied the same index, and compares their states.
func (c *testCluster) requireSameState(nodes ...*testNode) {
	c.t.Helper()
	eventually(c.t, "the nodes are at one index", func() bool {
		index, digest := nodes[0].Digest()
		for _, n := range nodes[1:] {
			otherIndex, otherDigest := n.Digest()
			if otherIndex != index {
				return false
			}
			require.Equal(c.t, digest, otherDigest, "%s and %s differ at index %d", nodes[0].cfg.ID, n.cfg.ID, index)
		}
		return true
	})
}

type testConn struct {
	net.Conn
	cluster  *testCluster
	from, to string
	closed   atomic.Bool
	deadline atomic.Pointer[time.Time]
}

func (c *testConn) pass(from, to string) error {
	for !c.closed.Load() {
		c.cluster.mu.Lock()
		held := c.cluster.held[[2]string{from, to}]
		c.cluster.mu.Unlock()
		if !held {
			return nil
		}
		if deadline := c.deadline.Load(); deadline != nil && !deadline.IsZero() && time.Now().After(*deadline) {
			return os.ErrDeadlineExceeded
		}
		time.Sleep(time.Millisecond)
	}
	return net.ErrClosed
}

func (c *testConn) Write(b []byte) (int, error) {
	if err := c.pass(c.from, c.to); err != nil {
		return 0, err
	}
	return c.Conn.Write(b)
}

func (c *testConn) Read(b []byte) (int, error) {
	read, err := c.Conn.Read(b)
	if err := c.pass(c.to, c.from); err != nil {
		return 0, err
	}
	return read, err
}

func (c *testConn) SetDeadline(deadline time.Time) error {
	c.deadline.Store(&deadline)
	return c.Conn.SetDeadline(deadline)
}

func (c *testConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

// load increments one counter through the nodes until the returned function is called, which
// requires that no request failed and that each was applied exactly once.
func (c *testCluster) load(through ...*testNode) (finish func()) {
	var (
		workers sync.WaitGroup
		stop    atomic.Bool
		mu      sync.Mutex
		replies []int
		errs    []error
	)
	for i := range 4 * len(through) {
		caller := through[i%len(through)].NewCaller()
		workers.Go(func() {
			for ; !stop.Load(); time.Sleep(time.Millisecond) {
				reply, err := caller.Do("incr load")
				value, _ := strconv.Atoi(string(reply))
				mu.Lock()
				replies, errs = append(replies, value), append(errs, err)
				mu.Unlock()
			}
		})
	}
	progress := func() {
		count := func() int { mu.Lock(); defer mu.Unlock(); return len(replies) }
		goal := count() + 50
		eventually(c.t, "the load goes on", func() bool { return count() > goal })
	}
	c.t.Cleanup(func() { stop.Store(true); workers.Wait() })
	progress()
	return func() {
		c.t.Helper()
		progress()
		stop.Store(true)
		workers.Wait()
		require.NoError(c.t, errors.Join(errs...))
		slices.Sort(replies)
		for i, value := range replies {
			require.Equal(c.t, i+1, value, "each increment is applied once")
		}
		require.Equal(c.t, strconv.Itoa(len(replies)), through[0].do("get load"))
	}
}
