package server_test

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/server/servertest"
)

// BenchmarkRoundTrip covers the whole path but for the disk. Its client allocates nothing.
func BenchmarkRoundTrip(b *testing.B) {
	conn, err := net.Dial("tcp", servertest.Start(b, ephemeral).Addr())
	require.NoError(b, err)
	defer conn.Close()
	request, reply := []byte(encode("SET", "key", "value")), make([]byte, len("+OK\r\n"))
	b.ReportAllocs()
	for b.Loop() {
		if _, err = conn.Write(request); err == nil {
			_, err = io.ReadFull(conn, reply)
		}
		require.NoError(b, err)
	}
	require.Equal(b, "+OK\r\n", string(reply))
}
