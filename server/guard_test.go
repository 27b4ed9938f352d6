package server_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/server"
)

// logBuffer is a node's log.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}

func (l *logBuffer) attach(c *server.Config) {
	c.Logger = slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// publicListener is on loopback, but says that it is not.
type publicListener struct{ net.Listener }

func (publicListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 7000} }

func TestListenersBeyondLoopbackNeedACredential(t *testing.T) {
	t.Parallel()
	start := func(config server.Config) error {
		config.Ephemeral, config.Logger = true, slog.New(slog.DiscardHandler)
		s, err := server.Start(context.Background(), config)
		if err == nil {
			err = s.Close()
		}
		return err
	}
	public := func() net.Listener {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		return publicListener{l}
	}
	users, err := access.NewUsers(access.Credentials{Password: "sesame"}, nil)
	require.NoError(t, err)
	assert.ErrorContains(t, start(server.Config{Listener: public()}), "--listen 192.0.2.1:7000 can be reached from other machines")
	assert.ErrorContains(t, start(server.Config{Listener: public(), TLS: &tls.Config{}}), "needs a password")
	assert.ErrorContains(t, start(server.Config{Listen: "127.0.0.1:0", PeerListener: public(), Users: users}), "--cluster-secret-file")
	assert.NoError(t, start(server.Config{Listener: public(), Users: users}))
	assert.Error(t, start(server.Config{Listener: public(), TLS: &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven}}), "an optional certificate")
	assert.NoError(t, start(server.Config{Listener: public(), TLS: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert}}))
	assert.NoError(t, start(server.Config{Listener: public(), NoAuth: true}))
	assert.ErrorContains(t, start(server.Config{Listen: "127.0.0.1:0", Advertise: "0.0.0.0:7000"}), "--advertise")
}

func TestATakenPortNamesItsFlag(t *testing.T) {
	node := startNode(t)
	_, err := server.Start(context.Background(), server.Config{Ephemeral: true, Listen: "127.0.0.1:0", HTTP: node.Addr()})
	assert.ErrorContains(t, err, node.Addr()+" is taken by another program; stop that, or choose another address with --http")
}

func TestTLSCarriesCommandsMessagesAndWaits(t *testing.T) {
	web := httptest.NewUnstartedServer(nil) // for its certificate
	web.StartTLS()
	web.Close()
	node := startNode(t, func(c *server.Config) { c.TLS = &tls.Config{Certificates: web.TLS.Certificates} })
	secure := func() *client {
		return newClient(t, tls.Client(dial(t, node.Addr()).Conn, &tls.Config{InsecureSkipVerify: true})) //nolint:gosec // the test's own server
	}
	plain := dial(t, node.Addr())
	plain.send("SET k plain")
	assert.Equal(t, closed, plain.read())

	a, b := secure(), secure()
	a.expect("BLPOP q 0.01", "*-1")
	a.do("SUBSCRIBE news")
	b.expect("PUBLISH news hello", ":1")
	assert.Equal(t, `*["message" "news" "hello"]`, a.read())
	b.expect("GET k", "nil")

	large := strings.Repeat("x", 12<<20) // more than the kernel's buffers hold when the server closes
	b.write(encode("ECHO", large) + "QUIT\r\n")
	assert.Equal(t, len(large), strings.Count(b.read(), "x"))
	assert.Equal(t, "+OK", b.read())
}

func TestAWebPageCannotDriveTheNode(t *testing.T) {
	node := startNode(t)
	for _, request := range []string{
		"POST / HTTP/1.1\r\nContent-Type: text/plain\r\n\r\nSET driven 1\r\n",
		"PUT / HTTP/1.1\r\nHost: localhost\r\n\r\nSET driven 1\r\n",
	} {
		c := dial(t, node.Addr())
		c.write(request)
		assert.Equal(t, closed, c.read())
	}
	dial(t, node.Addr()).expect("EXISTS driven", ":0")
}

func TestRightsAndSecrets(t *testing.T) {
	file := filepath.Join(t.TempDir(), "users")
	require.NoError(t, os.WriteFile(file, []byte("shop app s3cret-shop\nroot admin s3cret-root\n"), 0o600))
	var log logBuffer
	node := startNode(t, withPassword(t, access.Credentials{UsersFile: file}), log.attach)
	app, admin := dial(t, node.Addr()), dial(t, node.Addr())
	admin.expect("AUTH root s3cret-root", "+OK")
	admin.expect("CONFIG SET slowlog-log-slower-than 0", "+OK")
	app.do("AUTH shop s3cret-typo")
	app.do("HELLO 2 AUTH shop s3cret-shop")
	app.expect("SET k v", "+OK")
	app.expect("CONFIG SET notify-keyspace-events Egx", "+OK")
	for _, line := range []string{"FLUSHALL", "RAFT BACKUP", "RAFT REMOVE n1", "RAFT TRANSFER", "CLIENT KILL TYPE normal", "CONFIG SET slowlog-max-len 0", "SLOWLOG GET"} {
		assert.Contains(t, app.do(line), "-NOPERM User shop", line)
	}
	assert.Contains(t, app.do(`EVAL "return redis.call('flushall')" 0`), "permissions")
	admin.expect("GET k", `"v"`)
	for _, line := range []string{"SLOWLOG GET -1", "INFO everything", "CONFIG GET *", "CLIENT LIST"} {
		assert.NotContains(t, admin.do(line), "s3cret", line)
	}
	assert.True(t, log.has("wrong password"))
	assert.False(t, log.has("s3cret"))
}

func TestRequestSizeIsSmallBeforeLogin(t *testing.T) {
	node := startNode(t, withPassword(t, access.Credentials{Password: "sesame"}), func(c *server.Config) { c.Limits.RequestBytes = 1 << 20 })
	set := func(bytes int) string { return encode("SET", "k", strings.Repeat("x", bytes)) }
	stranger := dial(t, node.Addr())
	stranger.write(set(20_000))
	assert.Equal(t, "-ERR Protocol error: invalid bulk length: a command may take 16384 bytes", stranger.read())
	assert.Equal(t, closed, stranger.read())

	c := dial(t, node.Addr())
	c.write(encode("AUTH", "sesame") + set(500_000) + set(8<<20))
	assert.Equal(t, []string{"+OK", "+OK", "-ERR Protocol error: invalid bulk length: a command may take 1048576 bytes", closed},
		[]string{c.read(), c.read(), c.read(), c.read()})
}

func TestConnectionLimit(t *testing.T) {
	node := startNode(t, func(c *server.Config) { c.Limits.Connections = 1 })
	first := dial(t, node.Addr())
	first.expect("PING", "+PONG")
	dial(t, node.Addr()).expect("PING", "-ERR max number of clients reached")
	assert.Equal(t, "1", first.info("rejected_connections"))
	first.Close()
	eventually(t, func() bool { return dial(t, node.Addr()).do("PING") == "+PONG" })
}

func TestTransactionLimit(t *testing.T) {
	c := dial(t, startNode(t, func(c *server.Config) { c.Limits.TransactionBytes = 1000 }).Addr())
	c.expect("MULTI", "+OK")
	c.expect("SET a "+strings.Repeat("x", 600), "+QUEUED")
	c.expect("SET b "+strings.Repeat("x", 600), "-ERR a transaction may take 1000 bytes, with the keys that it watches")
	c.expect("EXEC", "-EXECABORT Transaction discarded because of previous errors.")
	c.expect("EXISTS a b", ":0")
	c.expect("WATCH "+strings.Repeat("k", 2000), "+OK")
	c.expect("MULTI", "+OK")
	c.expect("EXEC", "*-1")
}

func TestSubscriptionLimit(t *testing.T) {
	c := dial(t, startNode(t).Addr())
	a, b := strings.Repeat("a", 5<<20), strings.Repeat("b", 5<<20)
	c.write(encode("SUBSCRIBE", a) + encode("SUBSCRIBE", b) + encode("UNSUBSCRIBE") + encode("SUBSCRIBE", b))
	for _, start := range []string{`*["subscribe" "aaa`, "-ERR the names that one connection", `*["unsubscribe" "aaa`, `*["subscribe" "bbb`} {
		assert.True(t, strings.HasPrefix(c.read(), start), start)
	}
}

// Both ends would block in their writes if the server stopped reading when its replies back up.
func TestAClientMayWriteAWholePipelineBeforeItReads(t *testing.T) {
	c := dial(t, startNode(t).Addr())
	const commands, size = 1200, 20_000
	var pipeline strings.Builder
	for i := range commands {
		pipeline.WriteString(encode("ECHO", fmt.Sprintf("%0*d", size, i)))
	}
	c.write(pipeline.String())
	for i := range commands {
		require.Equal(t, fmt.Sprintf(`"%0*d"`, size, i), c.read())
	}
}

func TestALongPipelineKeepsItsOrder(t *testing.T) {
	c := dial(t, startNode(t).Addr())
	const commands = 5000
	c.write(strings.Repeat(encode("INCR", "n"), commands) + "PING\r\nGET n\r\n")
	for i := range commands {
		require.Equal(t, fmt.Sprint(":", i+1), c.read())
	}
	assert.Equal(t, []string{"+PONG", `"5000"`}, []string{c.read(), c.read()})
}

func TestClientsThatDoNotReadAreClosedAndDelayNobody(t *testing.T) {
	node := startNode(t, func(c *server.Config) { c.Limits.OutputBytes = 1 << 20 })
	c, subscriber, reader := dial(t, node.Addr()), dial(t, node.Addr()), dial(t, node.Addr())
	payload := strings.Repeat("x", 200_000)
	c.write(encode("SET", "big", payload))
	c.read()
	reader.write(strings.Repeat("GET big\r\n", 500) + "SET reached 1\r\n")
	subscriber.do("SUBSCRIBE news")
	eventually(t, func() bool {
		c.write(encode("PUBLISH", "news", payload))
		return c.read() == ":0"
	})
	c.until("INFO stats", "client_output_buffer_limit_disconnections:2")
	c.expect("EXISTS reached", ":0")
}

func TestMemoryWarning(t *testing.T) {
	var log logBuffer
	c := dial(t, startNode(t, log.attach, func(c *server.Config) { c.Limits.MemoryBytes = 1 << 20 }).Addr())
	assert.False(t, log.has("80%"))
	c.write(encode("SET", "k", strings.Repeat("x", 900_000)))
	assert.Equal(t, "+OK", c.read())
	eventually(t, func() bool { return log.has("80% of --max-memory") })
}
