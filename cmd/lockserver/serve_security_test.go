package main

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/internal/testcert"
)

func TestAdminCommandsOverTLSWithAClientCertificateAndARole(t *testing.T) {
	t.Parallel()
	ca := testcert.NewAuthority(t)
	cert, key := ca.Issue(t, "node")
	users := writeFile(t, "shop app one\nroot admin two")
	addr, _ := serve(t, "--ephemeral", "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-file", ca.File, "--users-file", users)
	as := func(user, password string, command ...string) []string {
		return append(command, "-s", addr, "--cacert", ca.File, "--cert", cert, "--key", key, "--user", user, "--password-file", writeFile(t, password))
	}
	awaitStatus(t, as("shop", "one")...)
	assert.NotEmpty(t, mustRun(t, as("root", "two", "backup", "-")...))

	_, err := run(t, as("shop", "one", "backup", "-")...)
	assert.ErrorContains(t, err, "NOPERM")
	_, err = run(t, as("root", "three", "status")...)
	assert.ErrorContains(t, err, "WRONGPASS")
	_, err = run(t, "status", "-s", addr)
	assert.ErrorContains(t, err, "TLS")

	require.NoError(t, os.WriteFile(users, []byte("root admin two\nroot admin three"), 0o600))
	mustRun(t, as("root", "two", "status")...)
	mustRun(t, as("root", "three", "status")...)
}

func TestHTTPSAsksForNoClientCertificate(t *testing.T) {
	t.Parallel()
	ca := testcert.NewAuthority(t)
	cert, key := ca.Issue(t, "node")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	serve(t, "--ephemeral", "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-file", ca.File, "--http-tls", "--http", free.Addr().String())

	trust, err := access.DialTLS(access.TLSFiles{CAFile: ca.File})
	require.NoError(t, err)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
	response, err := client.Get("https://" + free.Addr().String() + "/livez")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func TestANodeJoinsWithPeerCertificates(t *testing.T) {
	t.Parallel()
	ca := testcert.NewAuthority(t)
	node := func(id string, flags ...string) string {
		cert, key := ca.Issue(t, id)
		addr, _ := serve(t, append(flags, "--id", id, "--ephemeral", "--drain-time", "0s", "--peer-listen", "127.0.0.1:0",
			"--peer-cert-file", cert, "--peer-key-file", key, "--peer-ca-file", ca.File)...)
		return addr
	}
	first := node("n1")
	awaitStatus(t, "-s", first)
	var status clusterStatus
	require.NoError(t, json.Unmarshal([]byte(mustRun(t, "member", "list", "--json", "-s", first)), &status))

	second := node("n2", "--join", status.Members[0].Peer)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		table, _ := run(t, "status", "-s", second)
		assert.Regexp(c, `n2 +(follower|leader) +ready`, table)
	}, patience, 10*time.Millisecond)
}
