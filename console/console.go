// Package console is a node's HTTP side: health checks, metrics and the page
// for people. It knows nothing of Raft's API or of client connections.
package console

import (
	"embed"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lockserver/lockserver/access"
)

// maxScrapes bounds the work that callers with no credential can cause.
const maxScrapes = 8

//go:embed page
var page embed.FS

// Config is what the handler needs of its node.
type Config struct {
	// Ready reports whether the node is caught up and in touch with a leader.
	Ready func() bool
	// Metrics is served at /metrics.
	Metrics prometheus.Gatherer
	// Node and Trend feed the page. Log records who breaks a lock from it.
	Node  Node
	Trend *Trend
	Log   *slog.Logger

	// Users checks the Basic credentials of all but health and metrics.
	Users *access.Users
	// Loopback says that only this machine can reach the listener.
	Loopback bool
	// ClientCertificates says that Redis clients must show a certificate, so loopback alone grants nothing.
	ClientCertificates bool
	// NoAuth serves everything beyond loopback even where Users asks for no login.
	NoAuth bool
	// Hosts are accepted in the Host header, besides localhost and IP addresses.
	Hosts []string
}

// NewHandler returns the handler of a node's HTTP listener.
func NewHandler(c Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /livez", c.public(http.HandlerFunc(live)))
	mux.Handle("GET /readyz", c.public(http.HandlerFunc(c.ready)))
	mux.Handle("GET /metrics", c.public(promhttp.HandlerFor(c.Metrics, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})))

	// Whatever is added to private is guarded; UserOf tells who is asking.
	private := http.NewServeMux()
	private.HandleFunc("GET /{$}", index)
	private.Handle("GET /page/{file}", http.FileServerFS(page))
	c.addAPI(private)
	mux.Handle("/", c.private(private))

	return withBrowserDefences(mux)
}

// live never depends on a quorum: restarting a node does not bring one back.
func live(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (c Config) ready(w http.ResponseWriter, _ *http.Request) {
	if !c.Ready() {
		http.Error(w, "not ready: this node has no leader, is catching up, or is stopping", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func index(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, page, "page/index.html")
}
