// Package cluster is one Raft node: it batches requests into entries on the leader, forwards them
// from followers, keeps the lease clock and manages membership. Requests and replies are opaque
// here: the package does not know what a command means.
package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"time"

	"github.com/lockserver/lockserver/store"
)

// HoldTime is how long a request waits for a leader and a commit. Redisson gives up at 3 s.
const HoldTime = 2500 * time.Millisecond

const (
	// raftTimeout is Raft's heartbeat, election and leader-lease timeout. It must exceed a
	// tick and a slow fsync, since heartbeats queue behind those.
	raftTimeout = 700 * time.Millisecond
	// silenceLimit is how long a follower hears nothing before it looks for a new leader.
	silenceLimit = 600 * time.Millisecond
	// stallLimit is how long a small append may take before the leader stops its heartbeats.
	stallLimit = 250 * time.Millisecond
	// retryInterval is the pause between attempts to reach a peer.
	retryInterval = 100 * time.Millisecond
	// peerTimeout bounds a handshake, or an exchange of small messages.
	peerTimeout = time.Second

	defaultSnapshotEntries = 1 << 16
)

// Config describes a node. Zero values are defaults.
type Config struct {
	// ID is the node's name, unique in its cluster. The default is "n1".
	ID string
	// Dir is the data directory. With Ephemeral set, nothing is written and Dir is unused.
	Dir       string
	Ephemeral bool
	// PeerListener accepts other nodes, and the node closes it. A node without one stays alone.
	PeerListener net.Listener
	// PeerAdvertise is where other nodes dial this one. The default is this node's address in
	// Peers, or else the listener's.
	PeerAdvertise string
	// Peers maps the names of the founding nodes, this one included, to their peer addresses.
	Peers map[string]string
	// Join is the peer address of any node of a running cluster that this node is to join.
	Join string
	// TLS, if set, secures peer connections in both directions.
	TLS *tls.Config
	// Version is the program's version, as Members shows it.
	Version string
	// SnapshotEntries is the most entries that may follow a snapshot before the next one is taken.
	SnapshotEntries uint64
	Logger          *slog.Logger
	Hooks           Hooks
	// Dial and WallClock replace the network and the time of day, for fault tests.
	Dial      func(ctx context.Context, address string) (net.Conn, error)
	WallClock func() time.Time
}

// Hooks report measurements. Each is optional, and must return at once.
type Hooks struct {
	// Commit reports an entry that this node sealed, and the time from sealing to commit.
	Commit func(requests, bytes int, took time.Duration)
	// Sync reports one durable append to the log.
	Sync func(took time.Duration)
	// Epoch reports that this node applied the opening of an epoch.
	Epoch func()
}

// Executor gives requests their meaning. It runs on the leader, one call at a time, and works on
// the node's store. It calls now for each reading of the lease clock.
type Executor interface {
	// Execute runs a request. The reply belongs to the caller.
	Execute(request string, now func() store.Time) (reply []byte)
	// Awaited reports whether the client of the last request waits for its reply. If not, it may come a moment later.
	Awaited() bool
	// Sweep does a bounded slice of the work that time makes due, and says whether more is left.
	// It comes after the requests of its entry.
	Sweep(now func() store.Time) (more bool)
}

// Observer follows the log on every node. Its methods run with the store locked: they must not
// block or call the Node. They may be called before Start returns.
type Observer interface {
	// Committed reports an entry's changes, in log order. The slice is valid only during the call.
	Committed(changes []store.Change)
	// Skipped reports that a snapshot replaced the store, so some changes were never reported.
	Skipped()
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

func (c Config) withDefaults() (Config, error) {
	if c.ID == "" {
		c.ID = "n1"
	}
	if c.PeerAdvertise == "" {
		c.PeerAdvertise = c.Peers[c.ID]
	}
	if c.PeerAdvertise == "" && c.PeerListener != nil {
		c.PeerAdvertise = c.PeerListener.Addr().String()
	}
	if c.SnapshotEntries == 0 {
		c.SnapshotEntries = defaultSnapshotEntries
	}
	if c.Logger == nil {
		c.Logger = slog.Default()
	}
	if c.Dial == nil {
		c.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	return c, c.validate()
}

func (c Config) validate() error {
	if !validName.MatchString(c.ID) {
		return fmt.Errorf("node name %q is not valid: use up to 128 letters, digits, dots, dashes and underscores (--id)", c.ID)
	}
	if c.Dir == "" && !c.Ephemeral {
		return errors.New("no data directory is set (--data)")
	}
	if _, listed := c.Peers[c.ID]; len(c.Peers) > 0 && !listed {
		return fmt.Errorf("--peers does not list this node, %q: correct --id, or use --join to enter a running cluster", c.ID)
	}
	if c.PeerListener == nil && (len(c.Peers) > 1 || c.Join != "") {
		return errors.New("a node of a cluster needs an address for its peers to connect to (--peer-listen)")
	}
	names := make(map[string]string, len(c.Peers))
	for name, address := range c.Peers {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("--peers: the address of %q: %w", name, err)
		}
		if other, taken := names[address]; taken {
			return fmt.Errorf("--peers gives %q and %q the same address, %s", name, other, address)
		}
		names[address] = name
	}
	return nil
}

// raftAddress is the node's address in Raft's configuration, which may not be empty.
func (c Config) raftAddress() string {
	if c.PeerAdvertise == "" {
		return "alone"
	}
	return c.PeerAdvertise
}
