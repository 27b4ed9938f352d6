package harness

import (
	"fmt"
	"net/http"
	"path/filepath"
	"time"
)

// probeTimeout bounds one question to a server that may be paused.
const probeTimeout = 2 * time.Second

// Node is one `lockserver serve` process.
type Node struct {
	*Process
	ID       string
	Addr     string // for Redis clients
	PeerAddr string // where it listens for peers
	HTTPAddr string
	DataDir  string
}

// NewNode prepares a node on free ports, without starting it and without --peers or --join.
func NewNode(t T, id string, flags ...string) *Node {
	t.Helper()
	dir := TempDir(t)
	n := &Node{ID: id, Addr: FreeAddr(t), PeerAddr: FreeAddr(t), HTTPAddr: FreeAddr(t), DataDir: filepath.Join(dir, "data")}
	n.Process = NewProcess(t, filepath.Join(dir, id+".log"), Binary(t), "serve", "--id", id,
		"--listen", n.Addr, "--peer-listen", n.PeerAddr, "--http", n.HTTPAddr, "--data", n.DataDir)
	n.Args = append(n.Args, flags...)
	return n
}

// StartNode starts a cluster of one node and waits until it is ready.
func StartNode(t T, flags ...string) *Node {
	t.Helper()
	return StartCluster(t, 1, flags...).Nodes[0]
}

// Ready returns nil if /readyz says so.
func (n *Node) Ready() error {
	client := http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + n.HTTPAddr + "/readyz")
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", response.Status)
	}
	return nil
}

// AwaitReady waits until the node is caught up and in touch with a leader.
func (n *Node) AwaitReady() {
	n.t.Helper()
	n.Await(n.ID+" to be ready", n.Ready)
}

// Restart kills the node if it is running, starts it on the same data and waits until it is ready.
// That needs a majority: to bring back several nodes, use Cluster.Start.
func (n *Node) Restart() {
	n.t.Helper()
	n.Kill()
	n.Start()
	n.AwaitReady()
}
