package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// Cluster is a set of nodes named n1, n2 and so on.
type Cluster struct {
	Nodes []*Node
	// Probe has the password or TLS settings that Leader needs, if the nodes ask for any.
	Probe redis.Options

	t T
}

// StartCluster starts size nodes, each with the extra flags, and waits until all are ready.
func StartCluster(t T, size int, flags ...string) *Cluster {
	t.Helper()
	c := NewCluster(t, size, flags...)
	c.Start()
	return c
}

// NewCluster prepares a cluster without starting it, so that each node's Args and Env can change.
func NewCluster(t T, size int, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	for i := range size {
		c.Nodes = append(c.Nodes, NewNode(t, fmt.Sprintf("n%d", i+1), flags...))
	}
	c.Route(func(_, to *Node) string { return to.PeerAddr })
	return c
}

// Route sets each node's --peers to the addresses that dial gives, such as those of proxies.
func (c *Cluster) Route(dial func(from, to *Node) string) {
	for _, from := range c.Nodes {
		var peers []string
		for _, to := range c.Nodes {
			peers = append(peers, to.ID+"="+dial(from, to))
		}
		from.Args = slices.DeleteFunc(from.Args, func(arg string) bool { return strings.HasPrefix(arg, "--peers=") })
		from.Args = append(from.Args, "--peers="+strings.Join(peers, ","))
	}
}

// Start starts each node that is not running, and waits until all are ready.
func (c *Cluster) Start() {
	c.t.Helper()
	for _, n := range c.Nodes {
		if !n.Running() {
			n.Start()
		}
	}
	for _, n := range c.Nodes {
		n.AwaitReady()
	}
}

// Kill is kill -9 of all nodes at once.
func (c *Cluster) Kill() {
	for _, n := range c.Nodes {
		n.Signal(syscall.SIGKILL)
	}
	for _, n := range c.Nodes {
		n.Kill()
	}
}

// Addrs lists the client addresses.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, n := range c.Nodes {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}

// Info is one section of a node's INFO.
func (c *Cluster) Info(n *Node, section string) (map[string]string, error) {
	options := c.Probe
	options.Addr = n.Addr
	return Info(options, section)
}

// Leader waits for a node that says that it leads, and is ready.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	return c.awaitRole("leader")
}

// Follower waits for a node that says that it follows, and is ready.
func (c *Cluster) Follower() *Node {
	c.t.Helper()
	return c.awaitRole("follower")
}

func (c *Cluster) awaitRole(role string) (found *Node) {
	c.t.Helper()
	Await(c.t, "a "+role, func() error {
		var failures []error
		for _, n := range c.Nodes {
			err := c.hasRole(n, role)
			if err == nil {
				found = n
				return nil
			}
			failures = append(failures, fmt.Errorf("%s: %w", n.ID, err))
		}
		return errors.Join(failures...)
	})
	return found
}

func (c *Cluster) hasRole(n *Node, role string) error {
	if !n.Running() {
		return errors.New("not running")
	}
	info, err := c.Info(n, "raft")
	if err != nil {
		return err
	}
	if info["raft_role"] != role {
		return fmt.Errorf("raft_role is %q", info["raft_role"])
	}
	return n.Ready()
}
