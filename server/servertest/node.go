package servertest

import (
	"context"
	"testing"

	"github.com/lockserver/lockserver/server"
)

// Node is one node. It keeps its addresses and data through a restart.
type Node struct {
	t       testing.TB
	cluster *Cluster
	config  server.Config
	server  *server.Server // nil while stopped
}

// ID is the node's name.
func (n *Node) ID() string { return n.config.ID }

// Addr is the address for Redis clients.
func (n *Node) Addr() string { return n.config.Listen }

// Server is the running server, or nil while the node is stopped.
func (n *Node) Server() *server.Server { return n.server }

// Stop stops the node gracefully, as SIGTERM would.
func (n *Node) Stop() {
	n.t.Helper()
	n.stop((*server.Server).Close)
}

// Kill stops the node at once, as a crash would.
func (n *Node) Kill() {
	n.t.Helper()
	n.stop((*server.Server).Kill)
}

// Restart kills the node if it is running and starts it again. It then waits as Cluster.WaitReady does.
func (n *Node) Restart() {
	n.t.Helper()
	n.Kill()
	n.start()
	n.cluster.WaitReady()
}

func (n *Node) start() {
	n.t.Helper()
	var err error
	n.server, err = server.Start(context.Background(), n.config)
	// The first start used up the listeners; later ones open the same addresses.
	n.config.Listener, n.config.PeerListener = nil, nil
	if err != nil {
		n.t.Fatalf("servertest: starting %s: %v", n.ID(), err)
	}
}

func (n *Node) stop(how func(*server.Server) error) {
	n.t.Helper()
	if n.server == nil {
		return
	}
	if err := how(n.server); err != nil {
		n.t.Errorf("servertest: stopping %s: %v", n.ID(), err)
	}
	n.server = nil
}

func (n *Node) ready() bool {
	n.t.Helper()
	select {
	case <-n.server.Done():
		n.t.Fatalf("servertest: %s has stopped: %v", n.ID(), n.server.Wait())
	default:
	}
	return n.server.Ready()
}
