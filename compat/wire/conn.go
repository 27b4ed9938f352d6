package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const replyTimeout = 20 * time.Second

// Conn is one connection.
type Conn struct {
	socket net.Conn
	reader *bufio.Reader
	resp3  bool
}

// Dial connects, and says HELLO if protocol is 3.
func Dial(addr string, protocol int) (*Conn, error) {
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: socket, reader: bufio.NewReader(socket), resp3: protocol == 3}
	if c.resp3 {
		if hello, err := c.Do("HELLO", "3"); err != nil || hello.Kind != Map {
			return nil, errors.Join(fmt.Errorf("HELLO 3 got %v", hello), err, c.Close())
		}
	}
	return c, nil
}

// Close closes the connection.
func (c *Conn) Close() error { return c.socket.Close() }

// Do sends a command and reads one reply.
func (c *Conn) Do(args ...string) (Reply, error) {
	if err := c.Send(args...); err != nil {
		return Reply{}, err
	}
	return c.Read()
}

// Send sends a command.
func (c *Conn) Send(args ...string) error {
	var frame strings.Builder
	fmt.Fprintf(&frame, "*%d\r\n", len(args))
	for _, arg := range args {
		fmt.Fprintf(&frame, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return c.SendRaw(frame.String())
}

// SendRaw sends bytes as they are.
func (c *Conn) SendRaw(bytes string) error {
	_, err := io.WriteString(c.socket, bytes)
	return err
}

// Silent reports whether nothing arrives for the given time.
func (c *Conn) Silent(wait time.Duration) bool {
	if c.socket.SetReadDeadline(time.Now().Add(wait)) != nil {
		return false
	}
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// Read reads one reply. A connection that the server has closed gives a Closed reply.
func (c *Conn) Read() (Reply, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(replyTimeout)); err != nil {
		return Reply{}, err
	}
	if _, err := c.reader.Peek(1); errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return Reply{Kind: Closed, Text: "closed"}, nil
	} else if err != nil {
		return Reply{}, err
	}
	return c.readValue()
}

func (c *Conn) readValue() (Reply, error) {
	line, err := c.reader.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	text, ok := strings.CutSuffix(line[1:], "\r\n")
	if !ok {
		return Reply{}, fmt.Errorf("the line %q does not end in CRLF", line)
	}
	switch kind := Kind(line[0]); kind {
	case Status, Error, Int, Double, Bool, BigNumber:
		return Reply{Kind: kind, Text: text}, nil
	case Nil:
		return c.null("nil", true), nil
	case Bulk, Verbatim, Array, Set, Push, Map:
		n, err := strconv.Atoi(text)
		if err != nil {
			return Reply{}, fmt.Errorf("bad length in %q", line)
		}
		return c.readSized(kind, n)
	default:
		return Reply{}, fmt.Errorf("the line %q starts no reply", line)
	}
}

func (c *Conn) readSized(kind Kind, n int) (Reply, error) {
	switch {
	case n < 0 && kind == Bulk:
		return c.null("nil", false), nil
	case n < 0:
		return c.null("nil-array", false), nil
	case kind == Bulk || kind == Verbatim:
		body := make([]byte, n+2)
		if _, err := io.ReadFull(c.reader, body); err != nil {
			return Reply{}, err
		}
		if string(body[n:]) != "\r\n" {
			return Reply{}, fmt.Errorf("the string %q does not end in CRLF", body)
		}
		return Reply{Kind: kind, Text: string(body[:n])}, nil
	case kind == Map:
		n *= 2
	}
	reply := Reply{Kind: kind}
	for range n {
		elem, err := c.readValue()
		if err != nil {
			return Reply{}, err
		}
		reply.Elems = append(reply.Elems, elem)
	}
	return reply, nil
}

// null reads the same in both protocols, unless it came in the encoding that was not dialled.
func (c *Conn) null(text string, resp3 bool) Reply {
	if resp3 != c.resp3 {
		text += "(other protocol)"
	}
	return Reply{Kind: Nil, Text: text}
}
