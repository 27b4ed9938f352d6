package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// askLeaderPrefix starts a follower's answer to a join; the leader's address follows, if it has one.
	askLeaderPrefix = "this node does not lead; the leader is at: "
	// knockWait is how long a new lone node listens for a cluster that knew it before it was emptied.
	knockWait = 5 * retryInterval
	// waitingLogInterval is how often a node says why it is in no cluster yet.
	waitingLogInterval = 3 * time.Second
)

// enterCluster founds or joins a cluster, for a node that has no configuration yet.
func (n *Node) enterCluster() {
	if len(n.cfg.Peers) <= 1 && n.cfg.Join == "" && n.cfg.PeerListener != nil && !n.cfg.Ephemeral {
		n.sleep(knockWait)
	}
	logged := time.Now().Add(time.Second - waitingLogInterval)
	for pause := canvassInterval; len(n.members()) == 0; pause = min(2*pause, retryInterval) {
		if err := n.tryToEnter(); err != nil && time.Since(logged) > waitingLogInterval && n.ctx.Err() == nil {
			logged = time.Now()
			n.log.Warn("not in a cluster yet", "reason", err)
		}
		if !n.sleep(pause) {
			return
		}
	}
}

// knock calls the other members and waits for none. A cluster with no leader must not fall silent for
// knockWait, or a member that has lost its directory would found another.
func (n *Node) knock() {
	if _, ok := n.member(n.id); !ok {
		return
	}
	for _, member := range n.members() {
		if member.ID != n.id {
			n.spawn(func() { _ = ask(n.transport, member, peerTimeout, frameStatus, struct{}{}, new(report)) })
		}
	}
}

func (n *Node) tryToEnter() error {
	if n.cfg.Join != "" {
		return n.join(n.cfg.Join)
	}
	if former := n.formerPeer.Load(); former != nil {
		if err := n.join(*former); err == nil || len(n.cfg.Peers) <= 1 {
			return err
		}
	}

	// Founding needs the word of every listed peer that it has never run in a cluster.
	names := slices.Sorted(maps.Keys(n.cfg.Peers))
	founders := []raft.Server{{ID: n.id, Address: n.transport.LocalAddr()}}
	var obstacles []error
	for _, name := range names {
		if name == n.cfg.ID {
			continue
		}
		address := n.cfg.Peers[name]
		var r report
		switch err := askStranger(n, address, frameStatus, &r); {
		case err != nil:
			obstacles = append(obstacles, fmt.Errorf("waiting for %s: %w", name, err))
		case r.ClusterID != "":
			if err = n.join(address); err == nil {
				return nil
			}
			obstacles = append(obstacles, fmt.Errorf("joining through %s: %w", name, err))
		case r.ID != name || !slices.Equal(r.Founders, names):
			obstacles = append(obstacles, fmt.Errorf("the node at %s is %s with the peers %v, not %s with %v: give each node the same --peers",
				address, r.ID, r.Founders, name, names))
		default:
			founders = append(founders, raft.Server{ID: r.Server, Address: raft.ServerAddress(address)})
		}
	}
	if len(obstacles) > 0 || len(names) > 0 && names[0] != n.cfg.ID {
		return errors.Join(obstacles...)
	}
	return n.found(founders)
}

// found starts a new cluster. Only the first of the peers by name does; the others hear from it.
func (n *Node) found(founders []raft.Server) error {
	if n.disk.identity.cluster() != "" && n.raft.CurrentTerm() > 1 {
		return errors.New("this node began to join a cluster: start it with --join or --peers again")
	}
	if n.disk.identity.cluster() == "" {
		if err := n.disk.identity.enter(rand.Text()); err != nil {
			return err
		}
	}
	n.log.Info("founding a cluster", "nodes", len(founders))
	defer n.contact.lose()
	return n.await(n.raft.BootstrapCluster(raft.Configuration{Servers: founders}))
}

func (n *Node) join(address string) error {
	err := askStranger(n, address, frameJoin, &struct{}{})
	if refusal, ok := errors.AsType[remoteError](err); ok {
		if leader, redirected := strings.CutPrefix(string(refusal), askLeaderPrefix); redirected {
			if leader == "" {
				return errors.New("the cluster has no leader")
			}
			return askStranger(n, leader, frameJoin, &struct{}{})
		}
	}
	return err
}

// askStranger sends an empty message to whichever node is at the address.
func askStranger[A any](n *Node, address string, kind frameKind, answer *A) error {
	ctx, cancel := context.WithTimeout(n.ctx, changeTimeout)
	defer cancel()
	c, _, err := n.dial(ctx, address, hello{})
	if err != nil {
		return err
	}
	return converse(c, kind, struct{}{}, answer)
}
