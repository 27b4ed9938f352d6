package server_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/server"
)

func startRedis(t *testing.T, options ...string) *client {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "redis-server is missing")
		t.Skip("skipped the comparison with real Redis: redis-server is not on PATH")
	}
	dir, err := os.MkdirTemp("", "redis") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	path := filepath.Join(dir, "socket")
	redis := exec.Command("redis-server", append([]string{"--port", "0", "--unixsocket", path, "--dir", dir, "--save", ""}, options...)...)
	require.NoError(t, redis.Start())
	t.Cleanup(func() { _, _, _ = redis.Process.Kill(), redis.Wait(), os.RemoveAll(dir) })
	var conn net.Conn
	eventually(t, func() bool { conn, err = net.Dial("unix", path); return err == nil })
	return newClient(t, conn)
}

// compare sends each line to both as one pipeline, from the state of a new connection.
func compare(t *testing.T, redis, ours *client, script string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		var replies [2][]string
		for i, c := range []*client{redis, ours} {
			c.send(append(strings.Split(strings.TrimSpace(line), " ; "), "RESET")...)
			for reply := c.read(); reply != "+RESET" && reply != closed; reply = c.read() {
				replies[i] = append(replies[i], helloReply.ReplaceAllString(reply, "$1 hello $2"))
			}
		}
		assert.NotEmpty(t, replies[0], line)
		assert.Equal(t, replies[0], replies[1], line)
	}
}

var helloReply = regexp.MustCompile(`^(.)\["server" "redis" .*("proto" :\d).*`)

func TestSessionCommandsAnswerAsRedisDoes(t *testing.T) {
	node := startNode(t)
	compare(t, startRedis(t), dial(t, node.Addr()), `
		PING ; ping x ; PING a b ; ECHO ; ECHO "a b" ; nosuch a b ; GET ; CLIENT ; CLIENT nosuch
		HELLO ; HELLO 3 ; GET none ; HELLO ; HELLO 2 ; GET none ; HELLO 4 ; HELLO x ; HELLO 3 foo ; HELLO 3 AUTH a
		HELLO 3 AUTH a b ; GET none ; HELLO 3 AUTH default b SETNAME x ; CLIENT GETNAME ; HELLO 2 SETNAME "a b"
		AUTH a b ; AUTH a ; AUTH default b ; AUTH a b c ; ACL WHOAMI
		SELECT 1 ; SET k 1 ; SELECT 0 ; GET k ; SELECT 16 ; SELECT -1 ; SELECT x ; SELECT 1 ; GETDEL k
		CLIENT GETNAME ; CLIENT SETNAME a ; CLIENT GETNAME ; CLIENT SETNAME "a b" ; CLIENT SETNAME "" ; CLIENT GETNAME
		CLIENT SETINFO lib-name x ; CLIENT SETINFO LIB-VER "a b" ; CLIENT SETINFO foo x
		CLIENT LIST TYPE foo ; CLIENT LIST ID x ; CLIENT LIST ID 0 ; CLIENT LIST foo ; CLIENT LIST TYPE pubsub
		CLIENT KILL 192.0.2.1:5 ; CLIENT KILL ID 0 ; CLIENT KILL ID 999 ; CLIENT KILL a b ; CLIENT KILL a b c ; CLIENT KILL SKIPME x
		CLIENT KILL MAXAGE x ; CLIENT KILL MAXAGE 0 ; CLIENT KILL TYPE foo ; CLIENT KILL TYPE normal
		CLIENT REPLY OFF ; INCR n ; PING ; nosuch ; CLIENT REPLY SKIP ; INCR n ; INCR n ; CLIENT REPLY ON ; GETDEL n ; CLIENT REPLY x
		INCR n ; CLIENT REPLY SKIP ; INCR n ; INCR n ; CLIENT REPLY SKIP ; CLIENT REPLY SKIP ; PING ; GETDEL n
		CLIENT REPLY OFF ; MULTI ; INCR n ; EXEC ; CLIENT REPLY ON ; GETDEL n
		WAIT x 0 ; WAIT 0 -1 ; WAIT 0 x ; WAIT 0 10 ; ROLE ; INFO nosuch
		SLOWLOG GET -2 ; SLOWLOG GET x ; SLOWLOG GET 1 2 ; SLOWLOG GET 0 ; SLOWLOG RESET ; SLOWLOG LEN
		CONFIG GET databases ; CONFIG GET nosuch ; CONFIG GET maxmemory-polic? ; CONFIG SET foo bar ; CONFIG SET a b c ; CONFIG SET databases 3
		CONFIG SET slowlog-max-len x ; CONFIG SET slowlog-max-len 1 slowlog-max-len 1 ; CONFIG SET slowlog-max-len 7 ; CONFIG GET slowlog-max-len
		CONFIG SET notify-keyspace-events Egx ; CONFIG GET notify-keyspace-events ; CONFIG SET notify-keyspace-events "" ; CONFIG RESETSTAT
		COMMAND GETKEYS get ; COMMAND GETKEYS foo ; COMMAND GETKEYS ping a ; COMMAND GETKEYS mset a 1 b 2 ; COMMAND GETKEYS eval x 1 k a
		COMMAND INFO foo ; COMMAND LIST FILTERBY foo x ; COMMAND LIST FILTERBY PATTERN hse?nx
		EXEC ; DISCARD ; MULTI ; MULTI ; EXEC ; MULTI ; SET k 1 ; DISCARD ; GET k
		MULTI ; WATCH a ; PING ; EXEC
		MULTI ; nosuch ; SET k 1 ; EXEC ; MULTI ; GET ; EXEC ; GET k ; MULTI ; EXEC x ; EXEC
		MULTI ; PING ; CLIENT SETNAME a ; SET k a ; CLIENT GETNAME ; INCR k ; UNWATCH ; SELECT 2 ; GET k ; BLPOP q 0 ; EXEC ; GET k ; SELECT 0 ; DEL k
		WATCH k ; SET k 1 ; MULTI ; GET k ; EXEC ; MULTI ; GET k ; EXEC
		WATCH k ; SET k 1 ; WATCH k ; MULTI ; EXEC ; WATCH k ; SET k 1 ; UNWATCH ; MULTI ; DEL k ; EXEC
		WATCH k ; SELECT 1 ; SET k 1 ; MULTI ; DEL k ; EXEC
		UNSUBSCRIBE ; PUNSUBSCRIBE a ; SUBSCRIBE a a b ; PSUBSCRIBE a ; SSUBSCRIBE a ; GET a ; CLIENT ID ; HELLO 3 ; PING ; PING x ; nosuch
		SUBSCRIBE a b ; UNSUBSCRIBE b c b ; SUNSUBSCRIBE ; UNSUBSCRIBE ; GET a ; PUBLISH a x
		HELLO 3 ; SUBSCRIBE a ; PING ; GET a ; PUBSUB NUMSUB a ; UNSUBSCRIBE ; PUBSUB NUMSUB a
		BLPOP q 0.01 ; BLPOP q -1 ; BLPOP q x ; RPUSH q 1 2 ; BLPOP none q 0 ; BRPOPLPUSH q r 0 ; BRPOPLPUSH q r 0.01 ; BLMOVE q r LEFT LEFT 0.01 ; BZPOPMIN r 0 ; DEL r
		HELLO 3 ; BLPOP q 0.01 ; BZMPOP 0.01 1 z MIN`)
}

func withPassword(t *testing.T, credentials access.Credentials) func(*server.Config) {
	users, err := access.NewUsers(credentials, nil)
	require.NoError(t, err)
	return func(c *server.Config) { c.Users = users }
}

// A wrong password comes first on its line: Redis 8.8 drops that error if other replies are pending.
func TestLoginAnswersAsRedisDoes(t *testing.T) {
	node := startNode(t, withPassword(t, access.Credentials{Password: "sesame"}))
	compare(t, startRedis(t, "--requirepass", "sesame"), dial(t, node.Addr()), `
		PING ; GET k ; SUBSCRIBE a ; MULTI ; INFO ; nosuch ; GET ; HELLO 3
		AUTH wrong ; GET k
		AUTH other sesame ; GET k
		AUTH sesame ; GET k
		HELLO 3 AUTH default wrong ; GET k ; HELLO 3 AUTH default sesame ; GET k`)
}

func TestKeySlotsAreRedisClusters(t *testing.T) {
	node := startNode(t)
	compare(t, startRedis(t, "--cluster-enabled", "yes", "--port", strconv.Itoa(freePort(t)), "--cluster-port", strconv.Itoa(freePort(t)), "--bind", "127.0.0.1"), dial(t, node.Addr()), `
		CLUSTER KEYSLOT 123456789 ; CLUSTER KEYSLOT "" ; CLUSTER KEYSLOT a{b}c ; CLUSTER KEYSLOT a{}{b} ; CLUSTER KEYSLOT a{{b}} ; CLUSTER KEYSLOT }a{ ; CLUSTER KEYSLOT "\xff\x80"`)
}

func freePort(t *testing.T) int {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

func TestWaitSteersRedissonAwayFromBatches(t *testing.T) {
	c := dial(t, startNode(t).Addr())
	c.expect("WAIT 0 0", "-ERR unknown command 'WAIT', with args beginning with: '0' '0' ")
	c.expect("WAITAOF 0 0 0", "-ERR unknown command 'WAITAOF', with args beginning with: '0' '0' '0' ")
	c.expect("WAIT 2 1000", ":2")
	c.expect("WAITAOF 1 2 0", "*[:1 :2]")
}

func TestClientListAndKill(t *testing.T) {
	node := startNode(t)
	admin, blocked, subscribed := dial(t, node.Addr()), dial(t, node.Addr()), dial(t, node.Addr())
	blocked.expect("CLIENT SETNAME worker", "+OK")
	id := blocked.do("CLIENT ID")[1:]
	blocked.send("SELECT 3", "BLPOP q 0")
	subscribed.do("SUBSCRIBE a")
	admin.until("CLIENT LIST ID "+id, "flags=b db=3")
	assert.Regexp(t, `^"id=`+id+` addr=`+blocked.LocalAddr().String()+` .* name=worker .* cmd=blpop user=default`, admin.do("CLIENT LIST ID "+id))
	assert.Contains(t, admin.do("CLIENT LIST TYPE pubsub"), "flags=P db=0 sub=1")

	admin.expect("CLIENT KILL TYPE pubsub", ":1")
	assert.Equal(t, closed, subscribed.read())
	admin.expect("CLIENT KILL "+blocked.LocalAddr().String(), "+OK")
	assert.Equal(t, []string{"+OK", closed}, []string{blocked.read(), blocked.read()})
	admin.send("QUIT", "SET after quit")
	assert.Equal(t, []string{"+OK", closed}, []string{admin.read(), admin.read()})
	dial(t, node.Addr()).expect("EXISTS after", ":0")
}

func TestStatisticsCountCommands(t *testing.T) {
	c := dial(t, startNode(t).Addr())
	c.expect("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 2", "+OK")
	for _, line := range []string{"SET k a EX 100", "INCR k", "INCR n", "INCR", "SET long " + strings.Repeat("x", 130)} {
		c.do(line)
	}
	assert.Regexp(t, `^calls=2,.*rejected_calls=1,failed_calls=1$`, c.info("cmdstat_incr"))
	assert.Equal(t, "keys=3,expires=1,avg_ttl=0", c.info("db0"))
	assert.Equal(t, "leader", c.info("raft_role"))
	c.expect("SLOWLOG LEN", ":2")
	assert.Contains(t, c.do("SLOWLOG GET 1"), `"long" "`+strings.Repeat("x", 128)+`... (2 more bytes)"`)
	c.do(`SCRIPT LOAD "return 1"`)
	assert.Equal(t, "1", c.info("number_of_cached_scripts"))
	c.expect("CONFIG RESETSTAT", "+OK")
	assert.NotContains(t, c.do("INFO commandstats"), "cmdstat_incr")
}
