package console

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/lockserver/lockserver/access"
)

// contentPolicy allows the page's own files alone. With Trusted Types required and no policy to
// make one, a browser refuses to parse any string as HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

type userKey struct{}

// UserOf returns who made a request for a private path.
func UserOf(r *http.Request) access.User {
	user, _ := r.Context().Value(userKey{}).(access.User)
	return user
}

// public guards health and metrics. Beyond loopback, probes and scrapers reach
// them under any name and with no credential.
func (c Config) public(next http.Handler) http.Handler {
	if !c.Loopback {
		return next
	}
	return c.checkHost(next)
}

// private guards all other paths.
func (c Config) private(next http.Handler) http.Handler {
	authenticated := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var name, password string
		if c.Users.Required() {
			name, password, _ = r.BasicAuth()
		} else if (!c.Loopback || c.ClientCertificates) && !c.NoAuth {
			http.Error(w, "beyond loopback, or where clients need a certificate, this path needs a password: start the node with --password-file or --users-file", http.StatusForbidden)
			return
		}
		user, ok := c.Users.Authenticate(name, password)
		if !ok {
			w.Header().Set("WWW-Authenticate", `Basic realm="lockserver", charset="UTF-8"`)
			http.Error(w, "log in with the name and password of a Redis client; the name of a lone password is default", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
	})
	if c.Users.Required() && !c.Loopback {
		// A browser sends a password only to the name for which it was typed.
		return authenticated
	}
	return c.checkHost(authenticated)
}

// checkHost stops DNS rebinding, in which a web page points its own name at this node.
func (c Config) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		_, notIP := netip.ParseAddr(host)
		listed := slices.ContainsFunc(c.Hosts, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), host) })
		// No browser sends an empty Host, but HAProxy's default health check does.
		if notIP != nil && host != "" && !access.IsLoopback(host) && !listed {
			http.Error(w, "this host name is not accepted: use an IP address or localhost, or add the name to --http-hosts", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// withBrowserDefences keeps other sites from sending changes to, framing or injecting into a page.
func withBrowserDefences(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
