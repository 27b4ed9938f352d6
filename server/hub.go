package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

// hub delivers committed messages to this node's subscribers. A subscription starts and ends when
// the hub sees its change commit, so it covers exactly the messages between those two places in
// the log. The hub is called under the FSM's lock, and never waits for a client.
type hub struct {
	// orphans is set when the store may hold subscriptions of this node's closed connections.
	orphans atomic.Bool

	mu          sync.Mutex
	subscribers map[uint64]*subscriber // by connection number
	listeners   [subscriptionKinds]map[string]map[*subscriber]struct{}
}

// subscriber is the hub's side of a connection that has subscribed.
type subscriber struct {
	conn   *conn
	hub    *hub
	wanted [subscriptionKinds]map[string]struct{} // the connection's goroutine owns these

	// Guarded by the hub's mutex.
	active   [subscriptionKinds]map[string]struct{}
	step     *step
	protocol resp.Protocol
	messages []byte
}

// step is a SUBSCRIBE or UNSUBSCRIBE on its way through the log.
type step struct {
	kind    command.SubscriptionKind
	joins   bool
	awaited map[string]struct{} // the names whose change has not committed here yet
	acks    []byte
	done    atomic.Bool
}

func newHub() *hub {
	h := &hub{subscribers: map[uint64]*subscriber{}}
	for kind := range h.listeners {
		h.listeners[kind] = map[string]map[*subscriber]struct{}{}
	}
	return h
}

func (h *hub) add(c *conn) *subscriber {
	s := &subscriber{conn: c, hub: h, protocol: c.profile.Protocol}
	for kind := range subscriptionKinds {
		s.wanted[kind], s.active[kind] = map[string]struct{}{}, map[string]struct{}{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers[c.number] = s
	return s
}

// remove forgets a subscriber and returns the names that the store holds for it.
func (h *hub) remove(s *subscriber) (names [subscriptionKinds][]string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.subscribers, s.conn.number)
	for kind := range command.SubscriptionKind(subscriptionKinds) {
		names[kind] = slices.Collect(maps.Keys(s.active[kind]))
		for _, name := range names[kind] {
			h.deactivate(s, kind, name)
		}
	}
	return names
}

func (h *hub) has(number uint64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.subscribers[number] != nil
}

func (h *hub) noteOrphans() { h.orphans.Store(true) }

func (h *hub) begin(s *subscriber, next *step) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s.step = next
	s.settle()
}

// settle acknowledges the subscriber's step if all its changes have committed.
func (s *subscriber) settle() {
	if len(s.step.awaited) == 0 {
		s.messages = append(s.messages, s.step.acks...)
		s.step.done.Store(true)
		s.step = nil
		s.conn.wake()
	}
}

// changed is told that a subscription of this boot's connection has begun or ended.
func (h *hub) changed(number uint64, kind command.SubscriptionKind, name string, joined bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.subscribers[number]
	if s == nil {
		if joined {
			h.noteOrphans()
		}
		return
	}
	if joined {
		h.activate(s, kind, strings.Clone(name))
	} else {
		h.deactivate(s, kind, name)
	}
	if s.step != nil && s.step.kind == kind && s.step.joins == joined {
		if _, asked := s.step.awaited[name]; asked {
			delete(s.step.awaited, name)
			s.settle()
			return
		}
	}
	s.conn.kill() // the cluster took this node for gone, and the client must subscribe again
}

func (h *hub) activate(s *subscriber, kind command.SubscriptionKind, name string) {
	s.active[kind][name] = struct{}{}
	if h.listeners[kind][name] == nil {
		h.listeners[kind][name] = map[*subscriber]struct{}{}
	}
	h.listeners[kind][name][s] = struct{}{}
}

func (h *hub) deactivate(s *subscriber, kind command.SubscriptionKind, name string) {
	delete(s.active[kind], name)
	delete(h.listeners[kind][name], s)
	if len(h.listeners[kind][name]) == 0 {
		delete(h.listeners[kind], name)
	}
}

// publish delivers a message on a channel or a shard channel.
func (h *hub) publish(kind command.SubscriptionKind, channel, payload string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if listeners := h.listeners[kind][channel]; listeners != nil {
		deliver(listeners, message(kind, channel, payload))
	}
	if kind != command.ToChannel {
		return
	}
	for pattern, listeners := range h.listeners[command.ToPattern] {
		if command.Match(pattern, channel) {
			deliver(listeners, message(command.ToPattern, pattern, channel, payload))
		}
	}
}

func message(kind command.SubscriptionKind, fields ...string) resp.Value {
	return resp.Push(append(resp.Bulks(kindPrefix[kind]+"message"), resp.Bulks(fields...)...)...)
}

func deliver(listeners map[*subscriber]struct{}, message resp.Value) {
	for s := range listeners {
		c := s.conn
		if c.killed.Load() {
			continue
		}
		s.messages = message.Append(s.messages, s.protocol)
		if len(s.messages)+int(c.socket.pending.Load()) > c.socket.limit {
			s.messages = nil
			c.dropSlowReader()
		}
		c.wake()
	}
}

// skipped closes every subscriber, as a snapshot has replaced entries that may have held messages.
func (h *hub) skipped() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.noteOrphans()
	for number, s := range h.subscribers {
		s.conn.kill()
		delete(h.subscribers, number)
	}
}

// takeMessages moves what waits for the subscriber to out.
func (s *subscriber) takeMessages(out []byte) []byte {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	return s.moveMessages(out)
}

func (s *subscriber) moveMessages(out []byte) []byte {
	out = append(out, s.messages...)
	if s.messages = s.messages[:0]; cap(s.messages) > flushBytes {
		s.messages = nil
	}
	return out
}

// setProtocol is takeMessages, after which messages come in another protocol.
func (s *subscriber) setProtocol(protocol resp.Protocol, out []byte) []byte {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.protocol = protocol
	return s.moveMessages(out)
}
