package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/lockserver/lockserver/access"
)

const (
	devMaxNodes       = 9
	devHTTPPortOffset = 1000
	devPeerPortOffset = 2000
	devReadyTimeout   = 2 * time.Minute
)

type devCommand struct {
	Nodes     int      `default:"3" help:"Number of nodes."`
	Host      string   `default:"127.0.0.1" help:"Host that client and HTTP listeners bind to."`
	Port      uint16   `default:"6379" help:"Client port of the first node; the others follow. HTTP is 1000 higher and peers 2000. 0 takes free ports."`
	Data      string   `default:"lockserver-dev" placeholder:"DIR" help:"Directory that holds each node's data (default: ${default})."`
	Ephemeral bool     `help:"Keep nothing after the cluster stops."`
	NoAuth    bool     `help:"Allow a --host beyond loopback with no password, as in a container."`
	JSON      bool     `name:"json" help:"When ready, print one JSON line of addresses and process ids."`
	ServeArgs []string `arg:"" optional:"" name:"serve-flags" help:"After --, further flags for each node."`
}

func (c *devCommand) Validate() error {
	if c.Nodes < 1 || c.Nodes > devMaxNodes {
		return fmt.Errorf("--nodes must be from 1 to %d", devMaxNodes)
	}
	if highest := math.MaxUint16 - devPeerPortOffset - devMaxNodes; int(c.Port) > highest {
		return fmt.Errorf("--port must be at most %d, to leave room for the peer ports above it", highest)
	}
	return nil
}

func (c *devCommand) Run(ctx context.Context, term terminal) error {
	if err := c.checkSizeOfExistingCluster(); err != nil {
		return err
	}
	nodes := make([]*devNode, c.Nodes)
	exited := make(chan *devNode, c.Nodes)
	defer stopDevNodes(nodes)
	var peers []string
	for i := range nodes {
		nodes[i] = &devNode{ID: devNodeID(i)}
		if err := nodes[i].listen(c.Host, int(c.Port), i); err != nil {
			return err
		}
		peers = append(peers, nodes[i].ID+"="+nodes[i].Peer)
	}
	for _, node := range nodes {
		if err := node.start(c.serveArgs(node, peers), term.err, exited); err != nil {
			return err
		}
	}
	if err := awaitDevNodes(ctx, nodes, exited); err != nil || ctx.Err() != nil {
		return err
	}
	if err := c.print(term.out, nodes); err != nil {
		return err
	}
	for range nodes {
		select {
		case <-ctx.Done():
			return nil
		case node := <-exited:
			if !node.process.ProcessState.Success() {
				fmt.Fprintf(term.err, "%s has stopped (%s). To start it again:\n  %s\n", node.ID, node.process.ProcessState, node.commandLine)
			}
		}
	}
	if slices.ContainsFunc(nodes, func(n *devNode) bool { return !n.process.ProcessState.Success() }) {
		return errors.New("every node has stopped")
	}
	return nil
}

func devNodeID(index int) string { return fmt.Sprintf("n%d", index+1) }

// checkSizeOfExistingCluster saves a wait for a quorum that could never form.
func (c *devCommand) checkSizeOfExistingCluster() error {
	existing := 0
	for ; !c.Ephemeral; existing++ {
		if _, err := os.Stat(filepath.Join(c.Data, devNodeID(existing))); err != nil {
			break
		}
	}
	if existing != 0 && existing != c.Nodes {
		return fmt.Errorf("%s holds a cluster of %d: pass --nodes %d, another --data, or --ephemeral", c.Data, existing, existing)
	}
	return nil
}

func (c *devCommand) serveArgs(node *devNode, peers []string) []string {
	args := []string{
		"serve", "--id", node.ID, "--listen", node.sockets[clientSocket].Addr().String(),
		"--http", node.sockets[httpSocket].Addr().String(), "--peers", strings.Join(peers, ","),
		"--drain-time", "0s", // the nodes stop together, so clients have nowhere to move
	}
	if c.Ephemeral {
		args = append(args, "--ephemeral")
	} else {
		args = append(args, "--data", filepath.Join(c.Data, node.ID))
	}
	if c.NoAuth {
		args = append(args, "--no-auth")
	}
	if !access.IsLoopback(c.Host) {
		args = append(args, "--advertise", node.Addr)
	}
	return append(args, c.ServeArgs...)
}

func awaitDevNodes(ctx context.Context, nodes []*devNode, exited <-chan *devNode) error {
	client := &http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	timeout := time.After(devReadyTimeout)
	for _, node := range nodes {
		for !node.ready(client) {
			select {
			case <-ctx.Done():
				return nil
			case failed := <-exited:
				return fmt.Errorf("%s did not start (%s): its message is above", failed.ID, failed.process.ProcessState)
			case <-timeout:
				return fmt.Errorf("%s is not ready after %s: see its log above", node.ID, devReadyTimeout)
			case <-time.After(10 * time.Millisecond):
			}
		}
	}
	return nil
}

func (c *devCommand) print(w io.Writer, nodes []*devNode) error {
	if c.JSON {
		return json.NewEncoder(w).Encode(map[string][]*devNode{"nodes": nodes})
	}
	table := newTable(w)
	fmt.Fprintln(table, "\nNODE\tCLIENTS\tCONSOLE\tPEERS\tPID")
	for _, node := range nodes {
		fmt.Fprintf(table, "%s\t%s\thttp://%s\t%s\t%d\n", node.ID, node.Addr, node.HTTP, node.Peer, node.PID)
	}
	fmt.Fprintln(table)
	printLineToTry(table, nodes[0].Addr, "")
	fmt.Fprintf(table, "Find the leader with `lockserver status --server %s`, kill its process and watch. Ctrl-C stops all.\n", nodes[0].Addr)
	return table.Flush()
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }
