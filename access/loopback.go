package access

import (
	"net"
	"net/netip"
	"strings"
)

// IsLoopback reports whether a host, or host:port, is sure to stay on this
// machine. It asks no resolver, whose answer someone else may control, so the
// only name that counts is localhost.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}
