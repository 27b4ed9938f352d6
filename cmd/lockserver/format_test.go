package main

import (
	"archive/zip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/raftfsm"
)

// testdata/format-N holds a data directory and a backup that a build with format
// version N wrote. Every later build must open them, so never rewrite the files of a released version.
var writeFixtures = flag.Bool("write-fixtures", false, "write testdata/format-N for this build's format version")

const fixtureScript = "return'cached'"

// fixtureWrites puts each type into both the snapshot and the log after it.
const fixtureWrites = `
	SET string one;  HSET lock client:1 1;  PEXPIRE lock 86400000;  RPUSH list a b;  SADD set a;  ZADD zset 0.1 a;  SET gone 1
	SCRIPT LOAD ` + fixtureScript + `
	RAFT SNAPSHOT
	APPEND string +two;  HINCRBY lock client:1 1;  LPOP list;  RPUSH list c;  SADD set b;  SREM set a;  ZADD zset -inf b;  DEL gone
	SET moved here NX PX 86400000;  MOVE moved 15`

func fixtureReads() [][2]string {
	return [][2]string{
		{"DBSIZE", "5"},
		{"GET string", "one+two"},
		{"HGETALL lock", "[client:1 2]"},
		{"EVAL return(redis.call('pttl','lock')>86000000) 0", "1"},
		{"LRANGE list 0 -1", "[b c]"},
		{"SMEMBERS set", "[b]"},
		{"ZRANGE zset 0 -1 WITHSCORES", "[b -inf a 0.1]"},
		{"EVALSHA " + redis.NewScript(0, fixtureScript).Hash() + " 0", "cached"},
		{"SELECT 15", "OK"},
		{"GET moved", "here"},
	}
}

func send(t *testing.T, conn redis.Conn, line string) string {
	words := strings.Fields(line)
	reply, err := conn.Do(words[0], redis.Args{}.AddFlat(words[1:])...)
	require.NoError(t, err, line)
	if n, ok := reply.(int64); ok {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s", reply)
}

func TestEveryFormatStillOpens(t *testing.T) {
	if *writeFixtures {
		writeFixture(t, fixtureDir(raftfsm.FormatVersion))
	}
	requireContents := func(t *testing.T, data string) {
		addr, _ := serve(t, "--data", data)
		conn := connect(t, addr)
		for _, read := range fixtureReads() {
			assert.Equal(t, read[1], send(t, conn, read[0]), read[0])
		}
	}
	for version := 1; version <= raftfsm.FormatVersion; version++ {
		t.Run(fmt.Sprint("data directory ", version), func(t *testing.T) {
			archive, err := zip.OpenReader(filepath.Join(fixtureDir(version), "data.zip"))
			require.NoError(t, err)
			defer archive.Close()
			data := t.TempDir()
			require.NoError(t, os.CopyFS(data, archive))
			requireContents(t, data)
		})
		t.Run(fmt.Sprint("backup ", version), func(t *testing.T) {
			data := t.TempDir()
			mustRun(t, "restore", filepath.Join(fixtureDir(version), "backup"), "--data", data, "--quarantine", "0s")
			requireContents(t, data)
		})
	}
}

func fixtureDir(version int) string { return filepath.Join("testdata", fmt.Sprint("format-", version)) }

func writeFixture(t *testing.T, dir string) {
	require.NoError(t, os.MkdirAll(dir, 0o755))
	data := t.TempDir()
	addr, stop := serve(t, "--data", data)
	conn := connect(t, addr)
	for line := range strings.FieldsFuncSeq(fixtureWrites, func(r rune) bool { return r == ';' || r == '\n' }) {
		send(t, conn, line)
	}
	mustRun(t, "backup", filepath.Join(dir, "backup"), "--replace", "--server", addr)
	stop()

	// The log's files are preallocated, and so mostly zeros.
	file, err := os.Create(filepath.Join(dir, "data.zip"))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(data)))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}
