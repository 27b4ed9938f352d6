package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/lockserver/lockserver/compat/harness"
)

// connLife ends a run whose server has stopped answering. No round lasts this long.
const connLife = 10 * time.Minute

// Replies that many commands give.
const (
	replyOK   = "+OK\r\n"
	replyNull = "$-1\r\n"
	replyZero = ":0\r\n"
	replyOne  = ":1\r\n"
)

// conn is a RESP2 connection that allocates nothing for a command. The load shares its cores with
// the servers, so a full client library would narrow the gap between any two of them.
type conn struct {
	socket net.Conn
	reader *bufio.Reader
	out    []byte
	in     []byte
}

func dial(t harness.T, addr string) *conn {
	socket, err := net.Dial("tcp", addr)
	harness.Check(t, err)
	return newConn(t, socket)
}

func newConn(t harness.T, socket net.Conn) *conn {
	t.Cleanup(func() { _ = socket.Close() })
	harness.Check(t, socket.SetDeadline(time.Now().Add(connLife)))
	return &conn{socket: socket, reader: bufio.NewReader(socket)}
}

// queue adds a command to the next flush.
func (c *conn) queue(args ...string) {
	c.out = appendHeader(c.out, '*', len(args))
	for _, arg := range args {
		c.out = append(append(appendHeader(c.out, '$', len(arg)), arg...), "\r\n"...)
	}
}

func appendHeader(b []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(b, kind), int64(n), 10), "\r\n"...)
}

func (c *conn) flush() error {
	_, err := c.socket.Write(c.out)
	c.out = c.out[:0]
	return err
}

// read returns the bytes of one whole reply, valid until the next read. An error reply is an error.
func (c *conn) read() ([]byte, error) {
	c.in = c.in[:0]
	for values := 1; values > 0; values-- {
		line, err := c.reader.ReadSlice('\n')
		if err != nil {
			return nil, err
		}
		c.in = append(c.in, line...)
		if line[0] == '-' {
			return nil, fmt.Errorf("%s answered %q", c.socket.RemoteAddr(), string(line))
		}
		if line[0] != '*' && line[0] != '$' {
			continue
		}
		n, err := strconv.Atoi(string(line[1 : len(line)-2]))
		switch {
		case err != nil:
			return nil, err
		case n < 0:
		case line[0] == '*':
			values += n
		default:
			start := len(c.in)
			c.in = slices.Grow(c.in, n+2)[:start+n+2]
			if _, err := io.ReadFull(c.reader, c.in[start:]); err != nil {
				return nil, err
			}
		}
	}
	return c.in, nil
}

// expect reads one reply, which must start with want.
func (c *conn) expect(want string) error {
	got, err := c.read()
	if err != nil {
		return err
	}
	if len(got) < len(want) || string(got[:len(want)]) != want {
		return fmt.Errorf("%s answered %.80q, not %.80q", c.socket.RemoteAddr(), got, want)
	}
	return nil
}

// do sends a command and expects its reply.
func (c *conn) do(want string, args ...string) error {
	c.queue(args...)
	if err := c.flush(); err != nil {
		return err
	}
	return c.expect(want)
}

// pipeline sends the commands that queue adds, and expects want from each.
func (c *conn) pipeline(want string, n int, queue func(i int)) error {
	for i := range n {
		queue(i)
	}
	err := c.flush()
	for i := 0; i < n && err == nil; i++ {
		err = c.expect(want)
	}
	return err
}

func integer(n int) string { return fmt.Sprintf(":%d\r\n", n) }

func bulk(s string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(s), s) }
