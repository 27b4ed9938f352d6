//go:build !unix

package server

import "net"

// nonBlockingWriter leaves all writing to the socket's backlog.
func nonBlockingWriter(net.Conn) func([]byte) int { return func([]byte) int { return 0 } }
