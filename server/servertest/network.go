package servertest

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
)

var errPartitioned = errors.New("servertest: the link is cut")

// network makes the connections between nodes, which it knows by peer address, and cuts them.
type network struct {
	mu    sync.Mutex
	apart []string // one side of the partition
	links map[*link]struct{}
}

type link struct {
	net.Conn
	network  *network
	from, to string
}

func newNetwork() *network { return &network{links: map[*link]struct{}{}} }

func (w *network) dialerFor(from string) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, to string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", to)
		if err != nil {
			return nil, err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.sameSide(from, to) {
			return nil, errors.Join(errPartitioned, conn.Close())
		}
		l := &link{Conn: conn, network: w, from: from, to: to}
		w.links[l] = struct{}{}
		return l, nil
	}
}

func (w *network) partition(apart []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.apart = apart
	for l := range w.links {
		if !w.sameSide(l.from, l.to) {
			l.Conn.Close()
		}
	}
}

func (w *network) connects(from, to string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sameSide(from, to)
}

func (w *network) sameSide(a, b string) bool {
	return slices.Contains(w.apart, a) == slices.Contains(w.apart, b)
}

func (l *link) Close() error {
	l.network.mu.Lock()
	delete(l.network.links, l)
	l.network.mu.Unlock()
	return l.Conn.Close()
}
