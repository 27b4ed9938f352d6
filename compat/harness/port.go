package harness

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the kernel's ephemeral range, so that no outgoing connection takes one
// while its server is down.
const (
	firstPort = 10000
	portCount = 20000
)

// FreeAddr reserves a loopback TCP port until cleanup and returns it as host:port. The reservation
// is the UDP port of the same number, so it binds every process that uses this package.
func FreeAddr(t T) string {
	t.Helper()
	var addr string
	Await(t, "a free port", func() error {
		addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(firstPort+rand.IntN(portCount)))
		reservation, err := net.ListenPacket("udp", addr)
		if err != nil {
			return err
		}
		t.Cleanup(func() { _ = reservation.Close() })
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return addr
}

// Port is the port of an address from FreeAddr.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
