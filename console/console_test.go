package console

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/access"
)

func serve(c Config, r *http.Request) *httptest.ResponseRecorder {
	if c.Ready == nil {
		c.Ready = func() bool { return true }
	}
	if c.Metrics == nil {
		c.Metrics = prometheus.NewRegistry()
	}
	w := httptest.NewRecorder()
	NewHandler(c).ServeHTTP(w, r)
	return w
}

func TestLivenessDoesNotDependOnReadiness(t *testing.T) {
	unready := Config{Ready: func() bool { return false }}
	assert.Equal(t, 200, serve(unready, httptest.NewRequest(http.MethodGet, "/livez", nil)).Code)
	assert.Equal(t, 503, serve(unready, httptest.NewRequest(http.MethodGet, "/readyz", nil)).Code)
	assert.Equal(t, 200, serve(Config{}, httptest.NewRequest(http.MethodGet, "/readyz", nil)).Code)
}

func TestWhoMayAsk(t *testing.T) {
	users, err := access.NewUsers(access.Credentials{Password: "sesame"}, nil)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		config        Config
		url, password string
		want          int
	}{
		"loopback by address":           {Config{Loopback: true}, "http://127.0.0.1:9001/", "", 200},
		"loopback by IPv6 address":      {Config{Loopback: true}, "http://[::1]:9001/", "", 200},
		"loopback by name":              {Config{Loopback: true}, "http://LocalHost:9001/", "", 200},
		"rebound name":                  {Config{Loopback: true}, "http://site.example:9001/", "", 403},
		"rebound name, metrics":         {Config{Loopback: true}, "http://site.example:9001/metrics", "", 403},
		"name that starts like ours":    {Config{Loopback: true}, "http://localhost.site.example/", "", 403},
		"listed name":                   {Config{Loopback: true, Hosts: []string{" Locks.example"}}, "http://locks.example/", "", 200},
		"loopback with a password set":  {Config{Loopback: true, Users: users}, "http://127.0.0.1/", "", 401},
		"health beyond loopback":        {Config{Users: users}, "http://n1.example/readyz", "", 200},
		"metrics beyond loopback":       {Config{Users: users}, "http://n1.example/metrics", "", 200},
		"no credential":                 {Config{Users: users}, "http://n1.example/", "", 401},
		"no credential, unknown path":   {Config{Users: users}, "http://n1.example/other", "", 401},
		"wrong credential":              {Config{Users: users}, "http://n1.example/", "sesam", 401},
		"right credential":              {Config{Users: users}, "http://n1.example/", "sesame", 200},
		"no password to check":          {Config{}, "http://10.0.0.1/", "anything", 403},
		"loopback, client certificates": {Config{Loopback: true, ClientCertificates: true}, "http://127.0.0.1/", "", 403},
		"no-auth":                       {Config{NoAuth: true}, "http://10.0.0.1/", "", 200},
		"no-auth, rebound name":         {Config{NoAuth: true}, "http://site.example/", "", 403},
	} {
		r := httptest.NewRequest(http.MethodGet, c.url, nil)
		if c.password != "" {
			r.SetBasicAuth("default", c.password)
		}
		assert.Equal(t, c.want, serve(c.config, r).Code, name)
	}
}

func TestAnotherSiteCannotPost(t *testing.T) {
	for origin, want := range map[string]int{"http://site.example": 403, "http://127.0.0.1:1": 403, "http://127.0.0.1:9001": 405} {
		r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:9001/", nil)
		r.Header.Set("Origin", origin)
		assert.Equal(t, want, serve(Config{Loopback: true}, r).Code, origin)
	}
}

func TestPrivateHandlersLearnTheUser(t *testing.T) {
	var user access.User
	handler := Config{Loopback: true}.private(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { user = UserOf(r) }))
	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/", nil))
	assert.Equal(t, access.User{Name: "default", Admin: true}, user)
}
