package java_test

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

// balancer is a round-robin TCP proxy. It passes over a backend that refuses, and checks nothing else.
type balancer struct {
	addr string

	mu       sync.Mutex
	backends []string
	turn     int
}

func startBalancer(t *testing.T, backends ...string) *balancer {
	b := &balancer{addr: harness.FreeAddr(t), backends: backends}
	listener, err := net.Listen("tcp", b.addr)
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { b.forward(t.Context(), client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return b
}

// pointAt changes where new connections go, as a change of a DNS name would.
func (b *balancer) pointAt(backends ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.backends = backends
}

func (b *balancer) dial() net.Conn {
	b.mu.Lock()
	b.turn++
	backends, turn := b.backends, b.turn
	b.mu.Unlock()
	for i := range backends {
		if backend, err := net.Dial("tcp", backends[(turn+i)%len(backends)]); err == nil {
			return backend
		}
	}
	return nil
}

func (b *balancer) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	backend := b.dial()
	if backend == nil {
		return
	}
	defer context.AfterFunc(ctx, func() { backend.Close() })()
	var up sync.WaitGroup
	up.Go(func() {
		_, _ = io.Copy(backend, client) // either side may hang up at any time
		backend.Close()
	})
	_, _ = io.Copy(client, backend)
	client.Close()
	up.Wait()
}
