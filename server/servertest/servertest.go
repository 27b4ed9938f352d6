// Package servertest gives a Go test a real lockserver, or a cluster, in its own process:
//
//	addr := servertest.Start(t).Addr()
//
// Nodes take free loopback ports, keep their data in the test's temporary
// directory, and stop when the test ends. They log to the test. As with
// t.Fatal, call everything from the test's own goroutine.
package servertest

import (
	"fmt"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/lockserver/lockserver/server"
)

// patience is how long a wait lasts before it fails the test. It suits a starved machine.
const patience = time.Minute

// Option changes the configuration of each node before it starts.
type Option func(*server.Config)

// Cluster is a set of nodes named n1, n2 and so on.
type Cluster struct {
	Nodes []*Node

	t       testing.TB
	network *network
}

// Start starts one node and waits until it serves.
func Start(t testing.TB, options ...Option) *Node {
	t.Helper()
	return StartCluster(t, 1, options...).Nodes[0]
}

// StartCluster starts size nodes and waits until all serve.
func StartCluster(t testing.TB, size int, options ...Option) *Cluster {
	t.Helper()
	if size < 1 {
		t.Fatalf("servertest: a cluster needs a node, not %d", size)
	}
	c := &Cluster{t: t, network: newNetwork()}
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	peers := map[string]string{}
	for i := range size {
		id := fmt.Sprintf("n%d", i+1)
		n := &Node{t: t, cluster: c, config: server.Config{
			ID: id, DataDir: t.TempDir(), Logger: log.With("node", id), Peers: peers, DrainTime: -1,
			Listener: listen(t),
		}}
		n.config.Listen = n.config.Listener.Addr().String()
		if size > 1 {
			n.config.PeerListener = listen(t)
			n.config.PeerListen = n.config.PeerListener.Addr().String()
			n.config.Dial = c.network.dialerFor(n.config.PeerListen)
			peers[id] = n.config.PeerListen
		}
		c.Nodes = append(c.Nodes, n)
		t.Cleanup(n.Kill)
	}
	for _, n := range c.Nodes {
		for _, option := range options {
			option(&n.config)
		}
		n.start()
	}
	c.WaitReady()
	return c
}

// Addrs lists the nodes' client addresses.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.Nodes))
	for i, n := range c.Nodes {
		addrs[i] = n.Addr()
	}
	return addrs
}

// Leader waits for a leader on the majority's side of any partition, and returns it.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	return c.awaitNode("a leader", true)
}

// Follower waits for a ready follower on the majority's side of any partition, and returns it.
func (c *Cluster) Follower() *Node {
	c.t.Helper()
	return c.awaitNode("a follower", false)
}

// Partition cuts the nodes off from the others, in place of any earlier
// partition. They still reach each other, and clients still reach them.
func (c *Cluster) Partition(nodes ...*Node) {
	addrs := make([]string, len(nodes))
	for i, n := range nodes {
		addrs[i] = n.config.PeerListen
	}
	c.network.partition(addrs)
}

// Heal ends the partition and waits for the nodes, as WaitReady does.
func (c *Cluster) Heal() {
	c.t.Helper()
	c.Partition()
	c.WaitReady()
}

// WaitReady waits until each node that can reach a majority is ready.
func (c *Cluster) WaitReady() {
	c.t.Helper()
	await(c.t, "the nodes to be ready", func() bool {
		return !slices.ContainsFunc(c.majority(), func(n *Node) bool { return !n.ready() })
	})
}

// majority returns the running nodes that reach each other, if they are enough to elect a leader.
func (c *Cluster) majority() []*Node {
	for _, from := range c.Nodes {
		side := slices.DeleteFunc(slices.Clone(c.Nodes), func(to *Node) bool {
			return to.server == nil || !c.network.connects(from.config.PeerListen, to.config.PeerListen)
		})
		if len(side) > len(c.Nodes)/2 {
			return side
		}
	}
	return nil
}

func (c *Cluster) awaitNode(what string, leads bool) (found *Node) {
	c.t.Helper()
	nodes := c.majority()
	if nodes == nil {
		c.t.Fatalf("servertest: there cannot be %s, as no majority is running and connected", what)
	}
	await(c.t, what, func() bool {
		i := slices.IndexFunc(nodes, func(n *Node) bool { return n.ready() && (n.server.Status().Role == "leader") == leads })
		if i >= 0 {
			found = nodes[i]
		}
		return i >= 0
	})
	return found
}

func await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("servertest: waited %v for %s", patience, what)
		}
	}
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("servertest: %v", err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}
