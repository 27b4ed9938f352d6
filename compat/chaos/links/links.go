// Package links is a loopback proxy for the connections between nodes, which a test can cut, delay
// and break. Of the peer protocol it knows only that the first line names the node that dials.
package links

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

const chunkBytes = 16 << 10

type direction struct{ from, to string }

// Network is the proxies of one cluster. A cut holds bytes and hang-ups back, as a lossy network
// does under TCP, so that they arrive late once it heals. Its methods are safe for concurrent use.
type Network struct {
	ctx   context.Context
	stop  context.CancelFunc
	pumps sync.WaitGroup

	mu       sync.Mutex
	cut      map[direction]bool
	cutDials map[direction]bool
	delay    map[direction]time.Duration
	healed   chan struct{} // closed and replaced by Heal
	open     map[*connection]bool
}

type connection struct {
	dialled direction
	ctx     context.Context
	drop    context.CancelFunc
}

// New returns a network without proxies or faults.
func New() *Network {
	n := &Network{
		cut: map[direction]bool{}, cutDials: map[direction]bool{}, delay: map[direction]time.Duration{},
		healed: make(chan struct{}), open: map[*connection]bool{},
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	return n
}

// Close ends all proxies and connections.
func (n *Network) Close() {
	n.stop()
	n.pumps.Wait()
}

// Proxy listens at an address on behalf of the named node, which listens at target.
func (n *Network) Proxy(name, listen, target string) error {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	context.AfterFunc(n.ctx, func() { _ = listener.Close() })
	n.pumps.Go(func() {
		for {
			dialler, err := listener.Accept()
			if err != nil {
				return
			}
			n.pumps.Go(func() { n.relay(dialler, name, target) })
		}
	})
	return nil
}

func (n *Network) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

// Cut holds back all that one node sends to another, whichever of them dialled.
func (n *Network) Cut(from, to string) { n.locked(func() { n.cut[direction{from, to}] = true }) }

// CutDials silences the connections that one node dials to another, as a firewall rule would.
func (n *Network) CutDials(from, to string) {
	n.locked(func() { n.cutDials[direction{from, to}] = true })
}

// Delay makes all that one node sends to another late.
func (n *Network) Delay(from, to string, by time.Duration) {
	n.locked(func() { n.delay[direction{from, to}] = by })
}

// Break closes the open connections of a node, and loses what they were holding back.
func (n *Network) Break(name string) {
	n.locked(func() {
		for c := range n.open {
			if c.dialled.from == name || c.dialled.to == name {
				c.drop()
			}
		}
	})
}

// Heal ends all cuts and delays.
func (n *Network) Heal() {
	n.locked(func() {
		clear(n.cut)
		clear(n.cutDials)
		clear(n.delay)
		close(n.healed)
		n.healed = make(chan struct{})
	})
}

func (n *Network) relay(dialler net.Conn, name, target string) {
	ctx, drop := context.WithCancel(n.ctx)
	defer drop()
	context.AfterFunc(ctx, func() { _ = dialler.Close() })
	in := bufio.NewReader(dialler)
	line, err := in.ReadString('\n')
	var hello struct{ From string }
	if err != nil || json.Unmarshal([]byte(line), &hello) != nil {
		return
	}
	from, _, _ := strings.Cut(hello.From, "/")
	c := &connection{dialled: direction{from, name}, ctx: ctx, drop: drop}
	n.locked(func() { n.open[c] = true })
	defer n.locked(func() { delete(n.open, c) })

	back := direction{name, from}
	if !n.pass(c, c.dialled) {
		return
	}
	listener, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		n.pass(c, back) // the refusal travels too
		return
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var both sync.WaitGroup
	both.Go(func() { n.pump(c, back, listener, dialler) })
	n.pump(c, c.dialled, io.MultiReader(strings.NewReader(line), in), listener)
	both.Wait()
}

func (n *Network) pump(c *connection, d direction, from io.Reader, to net.Conn) {
	defer func() { _ = to.(*net.TCPConn).CloseWrite() }()
	chunk := make([]byte, chunkBytes)
	for {
		size, err := from.Read(chunk)
		if !n.pass(c, d) || err != nil {
			return
		}
		if _, err := to.Write(chunk[:size]); err != nil {
			return
		}
	}
}

// pass waits until bytes may travel, and reports false if the connection was dropped first.
func (n *Network) pass(c *connection, d direction) bool {
	n.mu.Lock()
	held, delay, healed := n.cut[d] || n.cutDials[c.dialled], n.delay[d], n.healed
	n.mu.Unlock()
	var arrived <-chan time.Time
	switch {
	case held:
	case delay > 0:
		arrived = time.After(delay)
	default:
		return c.ctx.Err() == nil
	}
	select {
	case <-arrived:
	case <-healed:
	case <-c.ctx.Done():
	}
	return c.ctx.Err() == nil
}
