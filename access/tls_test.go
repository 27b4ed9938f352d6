package access

import (
	"crypto/tls"
	"encoding/hex"
	"errors"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/internal/testcert"
)

// handshake connects two configurations, and returns the name in the listener's
// certificate and the errors of both ends.
func handshake(t *testing.T, dialer, listener *tls.Config) (name string, err error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer socket.Close()
	accepted := make(chan error, 1)
	go func() {
		conn, err := socket.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, listener).Handshake()
		}
		accepted <- err
	}()
	conn, err := tls.Dial("tcp", socket.Addr().String(), dialer)
	if err == nil {
		defer conn.Close()
		name = conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	return name, errors.Join(err, <-accepted)
}

func issue(t *testing.T, by *testcert.Authority, name, trusting string) TLSFiles {
	cert, key := by.Issue(t, name)
	return TLSFiles{CertFile: cert, KeyFile: key, CAFile: trusting}
}

func dialer(t *testing.T, files TLSFiles) *tls.Config {
	config, err := DialTLS(files)
	require.NoError(t, err)
	return config
}

func peer(t *testing.T, secretFile string, files TLSFiles) *tls.Config {
	config, err := PeerTLS(secretFile, files, quiet)
	require.NoError(t, err)
	return config
}

func TestCertificateIsReplacedWhileServing(t *testing.T) {
	ca := testcert.NewAuthority(t)
	files, next := issue(t, ca, "first", ""), issue(t, ca, "second", "")
	listener, err := ServerTLS(files, quiet)
	require.NoError(t, err)
	served := func() string {
		name, err := handshake(t, dialer(t, TLSFiles{CAFile: ca.File}), listener)
		require.NoError(t, err)
		return name
	}
	assert.Equal(t, "first", served())
	require.NoError(t, os.Rename(next.CertFile, files.CertFile))
	assert.Equal(t, "first", served(), "the new key is not there yet")
	require.NoError(t, os.Rename(next.KeyFile, files.KeyFile))
	assert.Equal(t, "second", served())
}

func TestClientCertificates(t *testing.T) {
	ca, clients, other := testcert.NewAuthority(t), testcert.NewAuthority(t), testcert.NewAuthority(t)
	listener, err := ServerTLS(issue(t, ca, "node", clients.File), quiet)
	require.NoError(t, err)
	known, stranger := dialer(t, issue(t, clients, "app", ca.File)), dialer(t, issue(t, other, "app", ca.File))

	_, err = handshake(t, known, listener)
	assert.NoError(t, err)
	_, err = handshake(t, stranger, listener)
	assert.ErrorContains(t, err, "unknown authority")
	_, err = handshake(t, dialer(t, TLSFiles{CAFile: ca.File}), listener)
	assert.ErrorContains(t, err, "didn't provide a certificate")

	require.NoError(t, os.Rename(other.File, clients.File))
	_, err = handshake(t, stranger, listener)
	assert.NoError(t, err)
	_, err = handshake(t, known, listener)
	assert.ErrorContains(t, err, "unknown authority")
}

func TestPeersWithASecret(t *testing.T) {
	const old, next = "the first secret of this test", "the second secret of this test"
	fileA, fileB := newFile(t, old), newFile(t, "\xef\xbb\xbf"+old+"\r\n")
	a, b := peer(t, fileA, TLSFiles{}), peer(t, fileB, TLSFiles{})
	for _, step := range []string{old, old + "\n" + next, next + "\n" + old, next} {
		for _, file := range []string{fileA, fileB} {
			_, err := handshake(t, a, b)
			require.NoError(t, err)
			_, err = handshake(t, b, a)
			require.NoError(t, err)
			rewrite(t, file, step)
		}
	}

	// The stranger accepts our secret, so only our own check can refuse it.
	stranger := peer(t, newFile(t, old+"\n"+next), TLSFiles{})
	_, err := handshake(t, stranger, a)
	assert.ErrorContains(t, err, "another cluster secret")
	_, err = handshake(t, a, stranger)
	assert.ErrorContains(t, err, "another cluster secret")
}

func TestDerivedKeyNeverChanges(t *testing.T) {
	certificate, err := deriveCertificate("0123456789abcdef")
	require.NoError(t, err)
	assert.Equal(t, "302a300506032b6570032100395672f52112dd9bf963ac54fda697ae3541085adb65f78d37b0dafd0fcd0d07", hex.EncodeToString(certificate.Leaf.RawSubjectPublicKeyInfo))
}

func TestPeersWithCertificates(t *testing.T) {
	ca, other := testcert.NewAuthority(t), testcert.NewAuthority(t)
	a, b := peer(t, "", issue(t, ca, "a", ca.File)), peer(t, "", issue(t, ca, "b", ca.File))
	stranger := peer(t, "", issue(t, other, "c", ca.File))
	_, err := handshake(t, a, b)
	assert.NoError(t, err)
	_, err = handshake(t, stranger, a)
	assert.ErrorContains(t, err, "unknown authority")
	_, err = handshake(t, a, stranger)
	assert.ErrorContains(t, err, "unknown authority")
}

func TestBadTLSSettingsNameTheFlag(t *testing.T) {
	files := issue(t, testcert.NewAuthority(t), "node", "")
	_, err := ServerTLS(TLSFiles{CertFile: files.CertFile}, quiet)
	assert.ErrorContains(t, err, "--tls-key-file")
	_, err = ServerTLS(TLSFiles{CertFile: files.CertFile, KeyFile: files.KeyFile, CAFile: files.KeyFile}, quiet)
	assert.ErrorContains(t, err, "holds no PEM certificate")
	_, err = PeerTLS("", files, quiet)
	assert.ErrorContains(t, err, "--peer-ca-file")
	_, err = PeerTLS("secret", files, quiet)
	assert.ErrorContains(t, err, "not both")
	_, err = PeerTLS(newFile(t, "short"), TLSFiles{}, quiet)
	assert.ErrorContains(t, err, "at least 16 characters")
}
