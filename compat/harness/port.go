package harness

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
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
		port := firstPort + rand.IntN(portCount)
		addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		reservation, err := net.ListenPacket("udp", addr)
		if err != nil {
			return err
		}
		t.Cleanup(func() { _ = reservation.Close() })
		return tryPort(port)
	})
	return addr
}

// tryPort binds a port and lets it go. A child forked meanwhile would hold it until its exec.
func tryPort(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}), syscall.Close(socket))
}

// Port is the port of an address from FreeAddr.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
