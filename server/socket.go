package server

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// stallTimeout is how long a client may read nothing while the server waits for it.
	stallTimeout = 5 * time.Second
	// drainChunkBytes is the progress that counts as reading.
	drainChunkBytes = 64 << 10
)

var errSlowReader = errors.New("the client does not read its replies")

// socket is a client's network connection, whose Write does not wait for the client until limit
// bytes are pending. Many clients write a whole pipeline before they read a reply; if the server
// stopped reading once the kernel's buffers were full, both would wait for ever.
//
// One goroutine writes. A second one exists only while there is a backlog.
type socket struct {
	net.Conn
	limit    int
	tryWrite func(p []byte) int // writes what the kernel takes at once
	pending  atomic.Int64       // bytes that Write has accepted and the kernel has not
	progress chan struct{}      // signalled when pending falls or err is set

	mu       sync.Mutex
	backlog  net.Buffers
	draining bool
	err      error
	drainer  sync.WaitGroup
}

func newSocket(c net.Conn, limit int) *socket {
	return &socket{Conn: c, limit: limit, tryWrite: nonBlockingWriter(c), progress: make(chan struct{}, 1)}
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.awaitPending(max(0, s.limit-len(p))); err != nil {
		return 0, err
	}
	rest := p
	if s.pending.Load() == 0 {
		if rest = p[s.tryWrite(p):]; len(rest) == 0 {
			return len(p), nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending.Add(int64(len(rest)))
	if last := len(s.backlog) - 1; last >= 0 && len(s.backlog[last])+len(rest) <= drainChunkBytes {
		s.backlog[last] = append(s.backlog[last], rest...)
	} else {
		s.backlog = append(s.backlog, append([]byte(nil), rest...))
	}
	if !s.draining {
		s.draining = true
		s.drainer.Go(s.drain)
	}
	return len(p), s.err
}

// awaitPending waits until at most limit bytes are pending, for as long as the client reads.
func (s *socket) awaitPending(limit int) error {
	for s.pending.Load() > int64(limit) {
		s.mu.Lock()
		err := s.err
		s.mu.Unlock()
		if err != nil {
			return err
		}
		select {
		case <-s.progress:
		case <-time.After(stallTimeout):
			return errSlowReader
		}
	}
	return nil
}

func (s *socket) drain() {
	for chunk := s.nextChunk(); chunk != nil; chunk = s.nextChunk() {
		_, err := s.Conn.Write(chunk)
		if err == nil {
			s.pending.Add(-int64(len(chunk)))
		} else {
			s.mu.Lock()
			s.err = err
			s.mu.Unlock()
		}
		signal(s.progress)
	}
}

func (s *socket) nextChunk() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.backlog) == 0 || s.err != nil {
		s.backlog, s.draining = nil, false
		return nil
	}
	chunk := s.backlog[0]
	if len(chunk) > drainChunkBytes {
		s.backlog[0] = chunk[drainChunkBytes:]
		return chunk[:drainChunkBytes]
	}
	s.backlog[0], s.backlog = nil, s.backlog[1:]
	return chunk
}

// SetWriteDeadline does nothing. TLS sets one in the past as it closes, which would lose the backlog.
func (s *socket) SetWriteDeadline(time.Time) error { return nil }

// Close sends the backlog, if the client takes it, and closes the connection. Only the goroutine
// that writes may call it; others close the inner Conn.
func (s *socket) Close() error {
	sendErr := s.awaitPending(0)
	err := s.Conn.Close()
	s.drainer.Wait()
	return errors.Join(sendErr, err)
}

// signal leaves a token in a channel of capacity one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
