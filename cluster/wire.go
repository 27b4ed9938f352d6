package cluster

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// A peer connection opens with a JSON line each way (see hello). Frames follow: a kind byte, the
// body's length as four little-endian bytes, and the body.
type frameKind byte

const (
	frameAppend   frameKind = iota + 1 // Raft's AppendEntries (see append_codec.go)
	frameEntry                         // one entry of a frameAppend
	frameVote                          // JSON, as are the kinds down to frameTransfer
	framePreVote                       //
	frameCampaign                      // Raft's TimeoutNow
	frameSnapshot                      // followed by the snapshot's bytes
	frameStatus                        //
	frameJoin                          //
	frameRemove                        //
	frameTransfer                      //
	frameResult                        // the answer to any of the above
	frameError                         // an error's text in place of the answer
	frameRequest                       // a forwarded request: counter, payload
	frameReply                         // counter, reply
	frameNotice                        // the index of a committed entry
	frameBusy                          // the counter of a request that the leader turned away
)

const (
	frameHeaderBytes = 5
	// maxFrameBytes exceeds any entry, request or reply.
	maxFrameBytes = 1 << 30
	// maxSpareBytes is the largest buffer that is kept for reuse.
	maxSpareBytes = 1 << 20
)

var errMalformed = errors.New("malformed peer message")

// peerConn is a connection to another node, past its handshake.
type peerConn struct {
	net.Conn
	in      *bufio.Reader
	release func() bool
}

func (c *peerConn) close() {
	c.release()
	_ = c.Close()
}

func (c *peerConn) readFrame() (frameKind, []byte, error) {
	header, err := c.in.Peek(frameHeaderBytes)
	if err != nil {
		return 0, nil, err
	}
	kind, size := frameKind(header[0]), binary.LittleEndian.Uint32(header[1:])
	if size > maxFrameBytes {
		return 0, nil, fmt.Errorf("%w: a frame of %d bytes", errMalformed, size)
	}
	_, _ = c.in.Discard(frameHeaderBytes)
	body := make([]byte, size)
	_, err = io.ReadFull(c.in, body)
	return kind, body, err
}

func (c *peerConn) writeFrame(kind frameKind, body []byte) error {
	_, err := c.Write(append(appendFrameHeader(nil, kind, len(body)), body...))
	return err
}

// remoteError is an error that the peer reported: the connection is still good.
type remoteError string

func (e remoteError) Error() string { return string(e) }

// readResult reads the answer to a message.
func (c *peerConn) readResult() ([]byte, error) {
	kind, body, err := c.readFrame()
	switch {
	case err != nil:
		return nil, err
	case kind == frameError:
		return nil, remoteError(body)
	case kind != frameResult:
		return nil, errMalformed
	}
	return body, nil
}

func writeJSON[T any](c *peerConn, kind frameKind, message T) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return c.writeFrame(kind, body)
}

func readJSON[T any](c *peerConn, answer *T) error {
	body, err := c.readResult()
	if err != nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

func appendFrameHeader(b []byte, kind frameKind, size int) []byte {
	return binary.LittleEndian.AppendUint32(append(b, byte(kind)), uint32(size))
}

// readNumbers fills the targets from the start of body, eight bytes each, and returns the rest.
func readNumbers(body []byte, targets ...*uint64) ([]byte, error) {
	if len(body) < 8*len(targets) {
		return nil, errMalformed
	}
	for _, target := range targets {
		*target, body = binary.LittleEndian.Uint64(body), body[8:]
	}
	return body, nil
}

// appendFrame appends a frame whose body is the numbers, eight bytes each, and then the data.
func appendFrame[T string | []byte](b []byte, kind frameKind, data T, numbers ...uint64) []byte {
	b = appendFrameHeader(b, kind, 8*len(numbers)+len(data))
	for _, number := range numbers {
		b = binary.LittleEndian.AppendUint64(b, number)
	}
	return append(b, data...)
}

// outbox writes the frames of many goroutines to one connection, as many at a time as have
// gathered. It is bounded by the calls in flight.
type outbox struct {
	ready  chan struct{}
	mu     sync.Mutex
	frames []byte
}

func newOutbox() *outbox { return &outbox{ready: make(chan struct{}, 1)} }

func post[T string | []byte](o *outbox, kind frameKind, number uint64, data T) {
	o.mu.Lock()
	o.frames = appendFrame(o.frames, kind, data, number)
	o.mu.Unlock()
	signal(o.ready)
}

// drain writes until done closes or a write fails.
func (o *outbox) drain(to io.Writer, done <-chan struct{}) {
	var frames []byte
	for {
		select {
		case <-o.ready:
		case <-done:
			return
		}
		o.mu.Lock()
		frames, o.frames = o.frames, frames[:0]
		o.mu.Unlock()
		if len(frames) == 0 {
			continue
		}
		if _, err := to.Write(frames); err != nil {
			return
		}
		if cap(frames) > maxSpareBytes {
			frames = nil
		}
	}
}
