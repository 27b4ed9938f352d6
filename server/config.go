package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"github.com/lockserver/lockserver/access"
)

// Defaults of the fields of Config and Limits that have the same names.
const (
	DefaultID                 = "n1"
	DefaultListen             = "127.0.0.1:6379"
	DefaultDataDir            = "lockserver-data"
	DefaultSentinelMasterName = "lockserver"

	// DefaultDrainTime outlasts the 5 s between Redisson's looks at a cluster.
	DefaultDrainTime = 6 * time.Second

	DefaultRequestBytes     = 16 << 20
	DefaultConnections      = 10_000
	DefaultOutputBytes      = 32 << 20
	DefaultTransactionBytes = 16 << 20
)

// Config describes one node. Its zero value is a durable single node on DefaultListen.
type Config struct {
	// ID names the node in its cluster.
	ID string
	// Version is shown in INFO and to the other nodes.
	Version string

	// Listen, PeerListen and HTTP are the addresses for clients, other nodes, and health, metrics
	// and the console. Port 0 takes a free port. Without PeerListen the node uses its own address
	// in Peers, or PeerAdvertise; with neither it opens no peer port and stays alone. Without HTTP
	// it serves no HTTP.
	Listen, PeerListen, HTTP string
	// Listener, PeerListener and HTTPListener replace those addresses. The server closes them,
	// also when Start fails.
	Listener, PeerListener, HTTPListener net.Listener
	// Advertise is the client address that discovery commands hand out. The default is the
	// listener's, with the host of the node's peer address if it listens on every interface.
	Advertise string
	// SentinelMasterName is the name that Sentinel clients ask for.
	SentinelMasterName string

	// DataDir holds the log and the snapshots.
	DataDir string
	// Ephemeral keeps nothing after Close, and ignores DataDir.
	Ephemeral bool

	// Peers maps the id of each founding node, this one included, to the address that others dial.
	// It is empty for a single node.
	Peers map[string]string
	// Join is the peer address of a member of the running cluster that this node should join.
	Join string
	// PeerAdvertise is the address at which others dial this node, if Peers does not give it.
	PeerAdvertise string

	// Users, if set, checks the passwords of clients and of HTTP requests.
	Users *access.Users
	// TLS, if set, secures client connections.
	TLS *tls.Config
	// PeerTLS, if set, secures the connections between nodes, in both directions.
	PeerTLS *tls.Config
	// HTTPTLS, if set, makes the HTTP listener speak HTTPS.
	HTTPTLS *tls.Config
	// HTTPHosts are names, other than localhost, that a browser may use for the HTTP listener
	// where no password guards it.
	HTTPHosts []string
	// NoAuth allows listeners beyond loopback that ask for no credential.
	NoAuth bool

	Limits Limits
	// DrainTime bounds how long Close goes on serving while clients move to other nodes.
	// A negative value does not wait for them.
	DrainTime time.Duration

	// Logger defaults to slog.Default().
	Logger *slog.Logger

	// SnapshotEntries is the most entries that the log gains between snapshots.
	SnapshotEntries uint64
	// Dial replaces the dialer for peer connections, so that a test can cut links.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// WallClock replaces time.Now as the source of the time of day.
	WallClock func() time.Time
}

// Limits bound what clients can make a node hold or do. A zero field takes its default.
type Limits struct {
	// RequestBytes bounds one command as it is sent.
	RequestBytes int
	// Connections bounds the open client connections.
	Connections int
	// OutputBytes bounds the messages that wait for one slow subscriber, which is then closed.
	OutputBytes int
	// TransactionBytes bounds the commands that one connection queues in MULTI, with the keys
	// that it watches.
	TransactionBytes int

	// ScriptSourceBytes, ScriptWork, ScriptMemoryBytes and ScriptDepth bound one script.
	ScriptSourceBytes, ScriptWork, ScriptMemoryBytes, ScriptDepth int
	// ScriptCacheBytes bounds the sources of all cached scripts.
	ScriptCacheBytes int
	// MemoryBytes bounds the stored data. Nothing is evicted. Zero means no limit.
	MemoryBytes int64
}

func (c Config) withDefaults() Config {
	c.ID = cmp.Or(c.ID, DefaultID)
	c.Version = cmp.Or(c.Version, "dev")
	c.Listen = cmp.Or(c.Listen, DefaultListen)
	c.PeerListen = cmp.Or(c.PeerListen, c.Peers[c.ID], c.PeerAdvertise)
	c.DataDir = cmp.Or(c.DataDir, DefaultDataDir)
	c.SentinelMasterName = cmp.Or(c.SentinelMasterName, DefaultSentinelMasterName)
	c.DrainTime = cmp.Or(c.DrainTime, DefaultDrainTime)
	c.Users = cmp.Or(c.Users, &access.Users{})
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.Limits.RequestBytes = cmp.Or(c.Limits.RequestBytes, DefaultRequestBytes)
	c.Limits.Connections = cmp.Or(c.Limits.Connections, DefaultConnections)
	c.Limits.OutputBytes = cmp.Or(c.Limits.OutputBytes, DefaultOutputBytes)
	c.Limits.TransactionBytes = cmp.Or(c.Limits.TransactionBytes, DefaultTransactionBytes)
	return c
}
