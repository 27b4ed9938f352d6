package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/access"
)

// clientFlags say how a subcommand reaches a running node.
type clientFlags struct {
	Server       address       `short:"s" default:"${listen}" placeholder:"HOST:PORT" help:"Client address of any node (default: ${default})."`
	User         string        `placeholder:"NAME" help:"User to log in as (default: default)."`
	PasswordFile string        `placeholder:"FILE" help:"File whose first line is the password. Or set LOCKSERVER_PASSWORD."`
	TLS          bool          `name:"tls" help:"Connect with TLS. --cacert and --cert imply it."`
	CACert       string        `name:"cacert" placeholder:"FILE" help:"Authorities to trust (default: the system's)."`
	Cert         string        `placeholder:"FILE" help:"Client certificate."`
	Key          string        `placeholder:"FILE" help:"Key of the client certificate."`
	Timeout      time.Duration `default:"30s" help:"How long to wait for each reply."`
}

// dial connects and logs in. The connection closes when ctx ends.
func (f clientFlags) dial(ctx context.Context) (redis.Conn, error) {
	password, err := readPassword("--password-file", f.PasswordFile, strings.TrimSpace(os.Getenv(passwordVariable)))
	if err != nil {
		return nil, err
	}
	if f.User != "" && password == "" {
		return nil, errors.New("--user needs --password-file or " + passwordVariable)
	}
	files := access.TLSFiles{CertFile: f.Cert, KeyFile: f.Key, CAFile: f.CACert}
	tlsConfig, err := access.DialTLS(files)
	if err != nil {
		return nil, fmt.Errorf("--cacert, --cert, --key: %w", err)
	}
	conn, err := redis.DialContext(ctx, "tcp", string(f.Server), append(timeouts(f.Timeout),
		redis.DialUsername(f.User), redis.DialPassword(password), redis.DialClientName("lockserver-cli"),
		redis.DialUseTLS(f.TLS || files != access.TLSFiles{}), redis.DialTLSConfig(tlsConfig))...)
	if err != nil {
		return nil, fmt.Errorf("cannot use the node at %s: %w%s", f.Server, err, dialAdvice(err))
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	return conn, nil
}

// do runs one command on a connection of its own.
func (f clientFlags) do(ctx context.Context, name string, args ...any) (any, error) {
	conn, err := f.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(name, args...)
}

func timeouts(d time.Duration) []redis.DialOption {
	return []redis.DialOption{redis.DialConnectTimeout(d), redis.DialTLSHandshakeTimeout(d), redis.DialReadTimeout(d), redis.DialWriteTimeout(d)}
}

func readPassword(flag, path, otherwise string) (string, error) {
	if path == "" {
		return otherwise, nil
	}
	password, err := access.ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return password, nil
}

func dialAdvice(err error) string {
	_, refused := errors.AsType[redis.Error](err)
	switch {
	case refused:
		return " (check --user, and --password-file or " + passwordVariable + ")"
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return " (it hung up: if it serves TLS pass --tls or --cacert, and check that --server is its client port)"
	}
	return " (check the TLS flags, and that --server is its client port)"
}
