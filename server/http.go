package server

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/console"
)

// serveHTTP serves the HTTP listener, if there is one, until stop is called.
func (s *Server) serveHTTP() (stop func()) {
	listener := s.config.HTTPListener
	if listener == nil {
		return func() {}
	}
	if s.config.HTTPTLS != nil {
		listener = tls.NewListener(listener, s.config.HTTPTLS)
	}
	web := &http.Server{
		Handler: console.NewHandler(console.Config{
			Ready: s.Ready, Metrics: prometheus.NewRegistry(),
			Users: s.config.Users, Loopback: access.IsLoopback(s.HTTPAddr()), NoAuth: s.config.NoAuth, Hosts: s.config.HTTPHosts,
		}),
		ReadHeaderTimeout: loginTimeout,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	var running sync.WaitGroup
	running.Go(func() { _ = web.Serve(listener) })
	return func() {
		_ = web.Close()
		running.Wait()
	}
}
