package cluster

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/raft"
)

// The versions of the peer protocol that this build speaks. Two nodes use the highest they share.
const (
	minProtocolVersion = 1
	maxProtocolVersion = 1
)

const peerReadBufferBytes = 64 << 10

// hello opens a peer connection.
type hello struct {
	From    raft.ServerID `json:"from"`
	Address string        `json:"address"`
	// To is empty when the sender is no member yet, and may then only ask for status or to join.
	To         raft.ServerID `json:"to,omitempty"`
	Cluster    string        `json:"cluster,omitempty"`
	MinVersion int           `json:"min_version"`
	MaxVersion int           `json:"max_version"`
	// Origin and Stream are set on a forwarding stream.
	Origin uint64 `json:"origin,omitempty"`
	Stream uint64 `json:"stream,omitempty"`
}

// welcome answers a hello.
type welcome struct {
	Error   string `json:"error,omitempty"`
	Version int    `json:"version,omitempty"`
	// Epoch and Term are set on a forwarding stream.
	Epoch uint64 `json:"epoch,omitempty"`
	Term  uint64 `json:"term,omitempty"`
}

// newPeerConn wraps a connection, which is closed when ctx ends.
func newPeerConn(ctx context.Context, conn net.Conn, secure func(net.Conn, *tls.Config) *tls.Conn, cfg *tls.Config) *peerConn {
	raw := conn
	if cfg != nil {
		conn = secure(conn, cfg)
	}
	return &peerConn{
		Conn: conn, in: bufio.NewReaderSize(conn, peerReadBufferBytes),
		release: context.AfterFunc(ctx, func() { _ = raw.Close() }),
	}
}

func readLine[T hello | welcome](c *peerConn) (T, error) {
	var message T
	line, err := c.in.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &message)
	}
	return message, err
}

// dial connects to an address and says hello. The connection is closed when ctx ends.
func (n *Node) dial(ctx context.Context, address string, h hello) (*peerConn, welcome, error) {
	dialCtx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	conn, err := n.cfg.Dial(dialCtx, address)
	if err != nil {
		return nil, welcome{}, err
	}
	tlsConfig := n.cfg.TLS
	if tlsConfig != nil && tlsConfig.ServerName == "" {
		tlsConfig = tlsConfig.Clone()
		tlsConfig.ServerName, _, _ = net.SplitHostPort(address)
	}
	c := newPeerConn(ctx, conn, tls.Client, tlsConfig)
	h.From, h.Address, h.Cluster = n.id, n.cfg.raftAddress(), n.disk.identity.cluster()
	h.MinVersion, h.MaxVersion = minProtocolVersion, maxProtocolVersion

	var w welcome
	_ = c.SetDeadline(time.Now().Add(peerTimeout))
	if err = json.NewEncoder(c).Encode(h); err == nil {
		w, err = readLine[welcome](c)
	}
	if err == nil && w.Error != "" {
		err = remoteError(w.Error)
	}
	if err != nil {
		c.close()
		return nil, w, fmt.Errorf("peer %s: %w", address, err)
	}
	return c, w, c.SetDeadline(time.Time{})
}

// dialMember connects to the member h.To. Its address in Peers comes first, so that an operator
// can move a whole cluster; the handshake makes sure that the right node answers.
func (n *Node) dialMember(ctx context.Context, h hello, address raft.ServerAddress) (*peerConn, welcome, error) {
	if member, ok := n.member(h.To); ok {
		address = member.Address
	}
	if listed := n.cfg.Peers[nameOf(h.To)]; listed != "" && listed != string(address) {
		if c, w, err := n.dial(ctx, listed, h); err == nil {
			return c, w, nil
		}
	}
	return n.dial(ctx, string(address), h)
}

// admit decides whether to accept a hello.
func (n *Node) admit(h hello) error {
	if h.MinVersion > maxProtocolVersion || h.MaxVersion < minProtocolVersion {
		return fmt.Errorf("%s speaks peer protocol %d to %d and %s speaks %d to %d: upgrade the older node",
			nameOf(h.From), h.MinVersion, h.MaxVersion, n.cfg.ID, minProtocolVersion, maxProtocolVersion)
	}
	own := n.disk.identity.cluster()
	switch {
	case own != "" && h.Cluster != "" && own != h.Cluster:
		return fmt.Errorf("%s and %s belong to different clusters: to move a node, start it with an empty data directory", nameOf(h.From), n.cfg.ID)
	case h.To == "":
		return nil
	case nameOf(h.To) != n.cfg.ID:
		return fmt.Errorf("this is node %s, not %s", n.cfg.ID, nameOf(h.To))
	case h.To != n.id:
		n.formerPeer.Store(&h.Address)
		return fmt.Errorf("node %s has a new data directory and has yet to rejoin", n.cfg.ID)
	case h.Cluster == "":
		return errors.New("the sender belongs to no cluster")
	}
	return n.disk.identity.enter(h.Cluster)
}

// acceptPeers serves the peer listener until the node closes.
func (n *Node) acceptPeers() {
	for {
		conn, err := n.cfg.PeerListener.Accept()
		if err == nil {
			c := newPeerConn(n.ctx, conn, tls.Server, n.cfg.TLS) // closes it, even if the node has stopped and spawns nothing
			n.spawn(func() { n.greet(c) })
		} else if errors.Is(err, net.ErrClosed) || !n.sleep(retryInterval) {
			return
		}
	}
}

func (n *Node) greet(c *peerConn) {
	defer c.close()
	_ = c.SetDeadline(time.Now().Add(peerTimeout))
	h, err := readLine[hello](c)
	if err != nil {
		n.log.Debug("a peer connection failed its handshake", "from", c.RemoteAddr(), "error", err)
		return
	}
	w := welcome{Version: min(h.MaxVersion, maxProtocolVersion)}
	var l *lead
	if err = n.admit(h); err == nil && h.Stream != 0 && h.To != "" {
		if l, err = n.awaitLead(); err == nil {
			w.Epoch, w.Term = l.epoch, l.term
		}
	}
	if err != nil {
		w.Error = err.Error()
	}
	if json.NewEncoder(c).Encode(w) != nil || err != nil || c.SetDeadline(time.Time{}) != nil {
		return
	}
	if l != nil {
		l.serveStream(c, h)
	} else {
		n.serveMessages(c, h)
	}
}
