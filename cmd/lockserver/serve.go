package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/luaengine"
	"github.com/lockserver/lockserver/server"
)

type serveCommand struct {
	ID        string  `default:"${id}" help:"Name of this node in its cluster."`
	Data      string  `default:"${data}" placeholder:"DIR" help:"Directory of the log and snapshots (default: ${default})."`
	Ephemeral bool    `help:"Keep nothing after the node stops. For tests."`
	Listen    address `default:"${listen}" placeholder:"HOST:PORT" help:"Address for Redis clients (default: ${default})."`
	Advertise address `placeholder:"HOST:PORT" help:"Client address that discovery commands hand out (default: from --listen)."`
	HTTP      address `name:"http" placeholder:"HOST:PORT" help:"Address for health checks, metrics and the console (default: none)."`

	SentinelMasterName string `default:"${sentinel_master_name}" help:"Name that Sentinel clients ask for."`

	DrainTime time.Duration `default:"${drain_time}" help:"After SIGTERM, how long at most to keep serving while busy clients move to other nodes."`

	Peers           peerList `group:"Cluster" placeholder:"ID=HOST:PORT,..." help:"The founding nodes, this one included; the same on each."`
	Join            address  `group:"Cluster" placeholder:"HOST:PORT" help:"Peer address of a member of the running cluster to join."`
	PeerListen      address  `group:"Cluster" placeholder:"HOST:PORT" help:"Address for other nodes (default: this node's in --peers, or --peer-advertise, or none)."`
	PeerAdvertise   address  `group:"Cluster" placeholder:"HOST:PORT" help:"Address that other nodes dial, if not in --peers (default: --peer-listen)."`
	SnapshotEntries uint64   `group:"Cluster" placeholder:"N" help:"The most entries that the log gains between snapshots."`

	Security securityFlags `embed:"" group:"Security"`
	Limits   limitFlags    `embed:"" group:"Limits"`
	Log      logFlags      `embed:"" group:"Logging"`

	DevChild bool `hidden:"" env:"-"`
}

func serveDefaults() kong.Vars {
	script := luaengine.DefaultLimits()
	return kong.Vars{
		"drain_time":           server.DefaultDrainTime.String(),
		"script_bytes":         byteSize(script.SourceBytes).String(),
		"script_work":          strconv.Itoa(script.Work),
		"script_memory_bytes":  byteSize(script.MemoryBytes).String(),
		"script_depth":         strconv.Itoa(script.Depth),
		"script_cache_bytes":   byteSize(command.DefaultScriptCacheBytes).String(),
		"id":                   server.DefaultID,
		"data":                 server.DefaultDataDir,
		"listen":               server.DefaultListen,
		"sentinel_master_name": server.DefaultSentinelMasterName,
		"request_bytes":        byteSize(server.DefaultRequestBytes).String(),
		"connections":          strconv.Itoa(server.DefaultConnections),
		"output_bytes":         byteSize(server.DefaultOutputBytes).String(),
		"transaction_bytes":    byteSize(server.DefaultTransactionBytes).String(),
	}
}

func (c *serveCommand) Run(ctx context.Context, term terminal) error {
	log := c.Log.logger(term.err).With("node", c.ID)
	defer tuneRuntime(log)()
	relaxTimers()
	config, err := c.config(log)
	if err != nil {
		return err
	}
	if c.DevChild {
		if ctx, err = adoptByDev(ctx, &config); err != nil {
			return err
		}
	}
	node, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	if !c.DevChild {
		c.printAddresses(term.out, node, config)
	}
	select {
	case <-ctx.Done():
		log.Info("stopping")
		return node.Close()
	case <-node.Done():
		return node.Wait()
	}
}

func (c *serveCommand) config(log *slog.Logger) (server.Config, error) {
	config := server.Config{
		ID:                 c.ID,
		Version:            buildVersion(),
		Listen:             string(c.Listen),
		PeerListen:         string(c.PeerListen),
		HTTP:               string(c.HTTP),
		Advertise:          string(c.Advertise),
		PeerAdvertise:      string(c.PeerAdvertise),
		SentinelMasterName: c.SentinelMasterName,
		DataDir:            c.Data,
		Ephemeral:          c.Ephemeral,
		Peers:              c.Peers.byID,
		Join:               string(c.Join),
		SnapshotEntries:    c.SnapshotEntries,
		DrainTime:          cmp.Or(c.DrainTime, -1), // to the server, zero is the default
		Logger:             log,
	}
	return config, errors.Join(c.Security.apply(&config), c.Limits.apply(&config.Limits))
}

func (c *serveCommand) printAddresses(w io.Writer, node *server.Server, config server.Config) {
	data := "data in " + c.Data
	if c.Ephemeral {
		data = "data is not kept"
	}
	fmt.Fprintf(w, "lockserver %s is listening on %s (%s)\n", c.ID, node.Addr(), data)
	if addr := node.HTTPAddr(); addr != "" {
		scheme := "http"
		if config.HTTPTLS != nil {
			scheme = "https"
		}
		fmt.Fprintf(w, "Console: %s://%s\n", scheme, dialable(addr))
	}
	var options string
	if config.TLS != nil {
		options += " --tls"
	}
	if config.Users.Required() {
		options += " --askpass"
	}
	printLineToTry(w, node.Addr(), options)
}

func printLineToTry(w io.Writer, addr, options string) {
	host, port, _ := net.SplitHostPort(dialable(addr))
	fmt.Fprintf(w, "Try: redis-cli -h %s -p %s%s SET my-lock me NX PX 30000\n", host, port, options)
}

// dialable turns the address of a listener on every interface into one to connect to.
func dialable(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}
