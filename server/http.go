package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/console"
)

// Limits of the HTTP port, which callers reach with no credential.
const (
	maxHTTPConnections = 256
	maxHTTPHeaderBytes = 64 << 10
	httpTimeout        = 30 * time.Second
)

// serveHTTP serves the HTTP listener, if there is one, until stop is called.
func (s *Server) serveHTTP() (stop func()) {
	listener := s.config.HTTPListener
	if listener == nil {
		return func() {}
	}
	listener = netutil.LimitListener(listener, maxHTTPConnections)
	if s.config.HTTPTLS != nil {
		listener = tls.NewListener(listener, s.config.HTTPTLS)
	}
	s.metrics.Watch(s.sample)
	trend := new(console.Trend)
	web := &http.Server{
		Handler: console.NewHandler(console.Config{
			Ready: s.Ready, Metrics: s.metrics, Node: consoleNode{s}, Trend: trend, Log: s.log,
			Users: s.config.Users, Loopback: access.IsLoopback(s.HTTPAddr()), NoAuth: s.config.NoAuth, Hosts: s.config.HTTPHosts,
			ClientCertificates: s.config.requiresClientCertificates(),
		}),
		ReadTimeout: handshakeTimeout, WriteTimeout: httpTimeout, IdleTimeout: httpTimeout, MaxHeaderBytes: maxHTTPHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	var running sync.WaitGroup
	running.Go(func() { _ = web.Serve(listener) })
	recording, stopRecording := context.WithCancel(context.Background())
	running.Go(func() { s.recordTrend(recording, trend) })
	return func() {
		stopRecording()
		_ = web.Close()
		running.Wait()
	}
}
