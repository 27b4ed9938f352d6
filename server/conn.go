package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

const (
	// unauthenticatedRequestBytes bounds a command before AUTH.
	unauthenticatedRequestBytes = 16 << 10
	// flushBytes is how many bytes of replies a pipeline gathers before it writes them.
	flushBytes = 64 << 10
	// These two keep strangers from using up the connection limit. A person may be typing AUTH.
	handshakeTimeout = 10 * time.Second
	loginTimeout     = time.Minute

	lingerTimeout = time.Second
)

// longAgo is a deadline that has passed.
var longAgo = time.Unix(1, 0)

// conn is one client connection. A single goroutine reads, runs and answers its commands, and
// whenever it has to wait, it waits in a read. So it always notices a client that hangs up.
// Other goroutines use only wake, dismiss, kill and the fields marked as shared.
type conn struct {
	server *Server
	number uint64
	opened time.Duration // on the server's clock
	socket *socket
	stream net.Conn // the socket, or TLS over it
	reader *resp.Reader
	caller *cluster.Caller

	out           []byte    // replies not yet written
	deadline      time.Time // the socket's read deadline
	authenticated bool
	replies       replyMode
	finished      bool // no further command is read
	unreadInput   bool // finished in the middle of the client's input

	request         command.Request
	pipeline        pipeline
	transaction     transaction
	subscriber      *subscriber // nil until the first subscription
	subscribedBytes int
	backup          backupStream

	// Shared.
	woken, killed atomic.Bool
	dismissed     atomic.Bool
	blocked       atomic.Bool
	lastActive    atomic.Int64 // on the server's clock
	lastRequest   atomic.Int64 // when its last data command came; zero for never
	lastCommand   atomic.Pointer[command.Spec]
	mu            sync.Mutex // guards writes to profile, and reads by other goroutines
	profile       profile
}

// profile is what CLIENT LIST shows of a connection.
type profile struct {
	command.Client
	library, libraryVersion string
	subscriptions           [subscriptionKinds]int
	queued                  int // commands in MULTI, or -1
	watched                 int
}

func (s *Server) newConn(raw net.Conn) *conn {
	c := &conn{server: s, number: s.stats.connections.Add(1), opened: s.now(), caller: s.node.NewCaller()}
	c.socket = newSocket(raw, s.config.Limits.OutputBytes)
	c.stream = c.socket
	if s.config.TLS != nil {
		c.stream = tls.Server(c.socket, s.config.TLS)
	}
	c.reader = resp.NewReader(c.stream, unauthenticatedRequestBytes)
	c.lastActive.Store(int64(c.opened))
	c.profile.ID = s.connectionID(c.number)
	c.profile.Addr = raw.RemoteAddr().String()
	c.resetProfile()
	return c
}

// update changes the profile, for CLIENT LIST and for later requests.
func (c *conn) update(change func(*profile)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.profile)
	c.request.SetClient(c.profile.Client)
}

func (c *conn) serve() {
	defer c.close()
	if !c.shakeHands() {
		return
	}
	loginDeadline := time.Now().Add(loginTimeout)
	for c.runBuffered(); c.alive(); c.runBuffered() {
		if c.authenticated {
			loginDeadline = time.Time{}
		} else if !loginDeadline.IsZero() && time.Now().After(loginDeadline) {
			return
		}
		c.wait(loginDeadline)
	}
}

func (c *conn) shakeHands() bool {
	secure, ok := c.stream.(*tls.Conn)
	if !ok {
		return true
	}
	timeout := time.AfterFunc(handshakeTimeout, c.kill)
	defer timeout.Stop()
	err := secure.Handshake()
	if err != nil && !errors.Is(err, io.EOF) && c.alive() && !c.dismissed.Load() {
		c.server.warn("a client's TLS handshake failed", "client", c.profile.Addr, "error", err)
	}
	return err == nil
}

// runBuffered runs the commands that have arrived.
func (c *conn) runBuffered() {
	for c.alive() {
		args, err := c.reader.Next()
		if args != nil {
			c.dispatch(args)
			continue
		}
		c.runPipeline()
		if err != nil {
			c.server.stats.refuse(refusedProtocol)
			c.hangUpWith(resp.Error("ERR " + err.Error()))
		}
		break
	}
	if c.pipeline.answered && c.server.shedding() {
		c.finished = true
	}
	c.pipeline.endTurn(c.reader.Buffered() > 0)
}

// wait sends what is due to the client, and returns after more input, a call of wake, or the
// deadline, unless that is zero. It may also return for no reason.
func (c *conn) wait(deadline time.Time) {
	c.finished = c.finished || c.dismissed.Load()
	replied := len(c.out) > 0
	if c.flush(); !c.alive() {
		return
	}
	if replied {
		runtime.Gosched() // once the entry's other replies are out, the read is less likely to find nothing
	}
	if c.woken.Load() || deadline != c.deadline {
		c.deadline = deadline
		_ = c.socket.SetReadDeadline(deadline) // a closed socket fails the read too
		if c.woken.Swap(false) {
			return
		}
	}
	switch err := c.reader.Fill(); {
	case err == nil:
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.deadline = longAgo
	case errors.Is(err, resp.ErrBufferFull):
		c.server.stats.refuse(refusedProtocol)
		c.hangUpWith(resp.Error("ERR too much input behind a command that waits"))
	default:
		c.finished = true
	}
}

// wake ends the connection's current or next wait. It never blocks.
func (c *conn) wake() {
	if !c.woken.Swap(true) {
		_ = c.socket.SetReadDeadline(longAgo)
	}
}

// kill closes the connection, unanswered. A request that it has in flight may still be applied.
func (c *conn) kill() {
	c.killed.Store(true)
	_ = c.socket.Conn.Close()
}

func (c *conn) alive() bool {
	return !c.finished && !c.killed.Load()
}

// dismiss closes the connection once it has answered the commands that it has read. A command that
// only waits, for a key or for a leader to take its subscription, stays unanswered.
func (c *conn) dismiss() {
	c.dismissed.Store(true)
	c.wake()
}

// reply answers the current command.
func (c *conn) reply(v resp.Value) {
	if c.replies == repliesOn && v.Kind != answered.Kind {
		c.out = v.Append(c.out, c.profile.Protocol)
	}
}

// relay answers the current command with a reply that is already encoded.
func (c *conn) relay(encoded []byte) {
	if c.replies == repliesOn {
		c.out = append(c.out, encoded...)
	}
}

// hangUpWith ends the connection after a last reply, whatever else the client has sent.
func (c *conn) hangUpWith(v resp.Value) {
	c.reply(v)
	c.finished, c.unreadInput = true, true
}

func (c *conn) flush() {
	if c.subscriber != nil {
		c.out = c.subscriber.takeMessages(c.out)
	}
	c.writeOut()
}

// writeOut is flush without messages, so it is safe in the middle of a reply.
func (c *conn) writeOut() {
	if len(c.out) == 0 {
		return
	}
	switch _, err := c.stream.Write(c.out); {
	case errors.Is(err, errSlowReader), !c.authenticated && c.socket.pending.Load() > flushBytes:
		c.dropSlowReader()
	case err != nil:
		c.kill()
	}
	if c.out = c.out[:0]; cap(c.out) > 2*flushBytes {
		c.out = nil
	}
}

func (c *conn) dropSlowReader() {
	c.kill()
	c.server.stats.refuse(refusedOutput)
	c.server.warn("closed a client that reads too slowly", "client", c.socket.RemoteAddr().String(),
		"limit_bytes", c.socket.limit)
}

func (c *conn) close() {
	c.flush()
	if c.unreadInput && c.socket.awaitPending(0) == nil {
		linger(c.socket.Conn)
	}
	_ = c.stream.Close()
	c.backup.close()
	c.dropSubscriptions()
	c.server.conns.remove(c)
}

// linger lets a client read its last reply. Closing over unread input resets the connection, and a
// client that is still writing would see only that.
func linger(raw net.Conn) {
	if tcp, ok := raw.(interface{ CloseWrite() error }); ok {
		_ = tcp.CloseWrite()
	}
	_ = raw.SetReadDeadline(time.Now().Add(lingerTimeout))
	_, _ = io.Copy(io.Discard, raw)
}
