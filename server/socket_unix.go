//go:build unix

package server

import (
	"net"
	"syscall"
)

// nonBlockingWriter returns a function that writes as much as c takes without waiting. It hides
// errors: they come back when the rest is written the ordinary way.
func nonBlockingWriter(c net.Conn) func([]byte) int {
	var raw syscall.RawConn
	if c, ok := c.(syscall.Conn); ok {
		raw, _ = c.SyscallConn()
	}
	if raw == nil {
		return func([]byte) int { return 0 }
	}
	var data []byte
	var written int
	write := func(fd uintptr) bool {
		written, _ = syscall.Write(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(write)
		data = nil
		return max(written, 0)
	}
}
