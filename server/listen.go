package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/lockserver/lockserver/access"
)

// listen opens the listeners that the configuration lacks, and refuses any that would leave the
// node open to strangers.
func (c *Config) listen(ctx context.Context) error {
	clientsProve := c.Users.Required() || c.requiresClientCertificates()
	for _, l := range []struct {
		listener      *net.Listener
		address, flag string
		guarded       bool
		remedy        string
	}{
		{&c.Listener, c.Listen, "--listen", clientsProve, "a password (--password-file, --users-file) or client certificates (--tls-ca-file)"},
		{&c.PeerListener, c.PeerListen, "--peer-listen", c.PeerTLS != nil, "--cluster-secret-file or peer certificates"},
		{&c.HTTPListener, c.HTTP, "--http", true, ""}, // the console guards its own pages
	} {
		if *l.listener != nil {
			l.address = (*l.listener).Addr().String()
		}
		if l.address == "" {
			continue
		}
		if !l.guarded && !c.NoAuth && !access.IsLoopback(l.address) {
			return fmt.Errorf("%s %s can be reached from other machines, so it needs %s; --no-auth turns this check off", l.flag, l.address, l.remedy)
		}
		if *l.listener != nil {
			continue
		}
		var err error
		if *l.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", l.address); errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("%s is taken by another program; stop that, or choose another address with %s: %w", l.address, l.flag, syscall.EADDRINUSE)
		} else if err != nil {
			return fmt.Errorf("%s: %w", l.flag, err)
		}
	}
	return nil
}

func (c *Config) closeListeners() {
	for _, l := range []net.Listener{c.Listener, c.PeerListener, c.HTTPListener} {
		if l != nil {
			_ = l.Close()
		}
	}
}

// advertisedAddress is the client address that discovery hands out.
func (c *Config) advertisedAddress() (string, error) {
	if c.Advertise != "" {
		if port, err := strconv.ParseUint(portOf(c.Advertise), 10, 16); err != nil || port == 0 || isWildcard(hostOf(c.Advertise)) {
			return "", fmt.Errorf("--advertise %q is not a HOST:PORT that clients can dial", c.Advertise)
		}
		return c.Advertise, nil
	}
	address := c.Listener.Addr().String()
	if !isWildcard(hostOf(address)) {
		return address, nil
	}
	host := hostOf(c.Peers[c.ID])
	if host == "" {
		host = hostOf(c.PeerAdvertise)
	}
	if host == "" {
		var err error
		if host, err = os.Hostname(); err != nil {
			return "", fmt.Errorf("give --advertise, as this machine's name is unknown: %w", err)
		}
	}
	return net.JoinHostPort(host, portOf(address)), nil
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

func (c *Config) requiresClientCertificates() bool {
	return c.TLS != nil && (c.TLS.ClientAuth == tls.RequireAnyClientCert || c.TLS.ClientAuth == tls.RequireAndVerifyClientCert)
}
