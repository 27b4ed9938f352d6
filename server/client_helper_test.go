package server_test

import (
	"bufio"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/server"
	"github.com/lockserver/lockserver/server/servertest"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ephemeral(c *server.Config) { c.Ephemeral = true }

func startNode(t *testing.T, options ...servertest.Option) *servertest.Node {
	t.Helper()
	t.Parallel()
	return servertest.Start(t, append(options, ephemeral)...)
}

func startCluster(t *testing.T, options ...servertest.Option) *servertest.Cluster {
	t.Helper()
	t.Parallel()
	return servertest.StartCluster(t, 3, options...)
}

// client shows replies as one line each: +OK, :1, "bulk", nil, *[a b], >[a b].
type client struct {
	net.Conn
	t     *testing.T
	input *bufio.Reader
}

func dial(t *testing.T, address string) *client {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	return newClient(t, conn)
}

func newClient(t *testing.T, conn net.Conn) *client {
	t.Cleanup(func() { conn.Close() })
	return &client{conn, t, bufio.NewReader(conn)}
}

func encode(args ...string) string {
	return string(resp.Array(resp.Bulks(args...)...).Append(nil, resp.RESP2))
}

func (c *client) write(raw string) {
	c.t.Helper()
	require.NoError(c.t, c.SetWriteDeadline(time.Now().Add(patience)))
	_, err := io.WriteString(c.Conn, raw)
	require.NoError(c.t, err)
}

// send writes inline commands in one piece.
func (c *client) send(lines ...string) {
	c.t.Helper()
	c.write(strings.Join(lines, "\r\n") + "\r\n")
}

func (c *client) do(line string) string {
	c.t.Helper()
	c.send(line)
	return c.read()
}

func (c *client) expect(line, reply string) {
	c.t.Helper()
	require.Equal(c.t, reply, c.do(line), line)
}

// closed stands for the end of the connection.
const closed = "closed"

func (c *client) read() string {
	c.t.Helper()
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(patience)))
	line, err := c.input.ReadString('\n')
	require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded, "no reply")
	if err != nil {
		return closed
	}
	line = strings.TrimSuffix(line, "\r\n")
	n, _ := strconv.Atoi(line[1:])
	switch {
	case line == "$-1":
		return "nil"
	case line[0] == '$' || line[0] == '=':
		text := make([]byte, n+2)
		if _, err := io.ReadFull(c.input, text); err != nil {
			return closed
		}
		return `"` + string(text[:n]) + `"`
	case !strings.ContainsAny(line[:1], "*~>%") || n < 0:
		return line
	case line[0] == '%':
		n *= 2
	}
	elems := make([]string, n)
	for i := range elems {
		elems[i] = c.read()
	}
	return line[:1] + "[" + strings.Join(elems, " ") + "]"
}

// until repeats a command until its reply has the text.
func (c *client) until(line, text string) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		reply := c.do(line)
		if strings.Contains(reply, text) {
			return
		}
		require.True(c.t, reply != closed && time.Now().Before(deadline), "%s gives %s, which lacks %q", line, reply, text)
	}
}

func (c *client) info(field string) string {
	c.t.Helper()
	_, rest, found := strings.Cut(c.do("INFO all"), "\n"+field+":")
	require.True(c.t, found, "INFO lacks %s", field)
	value, _, _ := strings.Cut(rest, "\r\n")
	return value
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the condition never held")
	}
}
