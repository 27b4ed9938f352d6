// Package server runs one lockserver node: it accepts Redis clients, keeps their session state and
// subscriptions, answers discovery commands, and sends all else through the cluster. It knows
// nothing of Raft's API.
package server

import (
	"context"
	"errors"
)

// Server is a running node.
type Server struct {
	config Config
	done   chan struct{}
}

// Start opens the node's data and listeners and serves until Close. It does not wait for a leader;
// WaitReady does. ctx bounds the start alone.
func Start(ctx context.Context, config Config) (*Server, error) {
	_ = Server{config: config.withDefaults()}
	return nil, errors.Join(ctx.Err(), errors.ErrUnsupported)
}

// Addr is the address of the client listener.
func (s *Server) Addr() string { return s.config.Listener.Addr().String() }

// PeerAddr is the address of the peer listener.
func (s *Server) PeerAddr() string { return s.config.PeerListener.Addr().String() }

// HTTPAddr is the address of the HTTP listener, or empty.
func (s *Server) HTTPAddr() string { return "" }

// Ready reports whether the node is caught up, in touch with a leader and not closing.
func (s *Server) Ready() bool { return false }

// WaitReady waits until the node is ready, it stops, or ctx ends.
func (s *Server) WaitReady(ctx context.Context) error { return ctx.Err() }

// Done is closed once the node has stopped, through Close or because it failed.
func (s *Server) Done() <-chan struct{} { return s.done }

// Wait waits until the node has stopped. It returns the cause if the node failed.
func (s *Server) Wait() error { return nil }

// Close stops the node gracefully: it hands its roles over and answers what it has accepted.
func (s *Server) Close() error { return nil }

// Kill stops the node at once, as a crash would.
func (s *Server) Kill() error { return nil }
