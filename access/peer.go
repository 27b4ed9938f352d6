package access

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// minSecretBytes guards against guessing: anyone who reaches a peer port sees a
// public key derived from the secret, and can test guesses offline.
const minSecretBytes = 16

// PeerTLS returns the mutual TLS configuration of a node, for both dialling and
// accepting, from a secret file or from certificates. It is nil when given neither.
//
// A secret file holds one secret a line. A node proves that it knows the first
// and accepts a peer that proves any, so a secret can be changed while the
// cluster runs. With certificates, a peer is whoever the CAFile's authorities
// signed for: names are not checked, as a peer's address may change.
func PeerTLS(secretFile string, files TLSFiles, log *slog.Logger) (*tls.Config, error) {
	hasFiles := files != TLSFiles{}
	switch {
	case secretFile != "" && hasFiles:
		return nil, errors.New("give either --cluster-secret-file or the --peer-*-file certificates, not both")
	case secretFile != "":
		return peerTLSFromSecret(secretFile, log)
	case hasFiles:
		return peerTLSFromCertificates(files, log)
	}
	return nil, nil
}

func mutualTLS(own func() *tls.Certificate, verify func(tls.ConnectionState) error) *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own(), nil },
		GetClientCertificate:   func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own(), nil },
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true, // VerifyConnection replaces the check of host names.
		VerifyConnection:       verify,
		SessionTicketsDisabled: true,
	}
}

func peerTLSFromCertificates(files TLSFiles, log *slog.Logger) (*tls.Config, error) {
	if files.CertFile == "" || files.KeyFile == "" || files.CAFile == "" {
		return nil, errors.New("certificates for peers need all of --peer-cert-file, --peer-key-file and --peer-ca-file")
	}
	pair, err := loadKeyPair(files, log)
	if err != nil {
		return nil, fmt.Errorf("--peer-cert-file, --peer-key-file: %w", err)
	}
	authorities, err := loadAuthorities(files.CAFile, log)
	if err != nil {
		return nil, fmt.Errorf("--peer-ca-file: %w", err)
	}
	return mutualTLS(pair.get, verifyChain(authorities, x509.ExtKeyUsageAny)), nil
}

func peerTLSFromSecret(path string, log *slog.Logger) (*tls.Config, error) {
	derived, err := newReloading(log, func(contents [][]byte) ([]*tls.Certificate, error) {
		return deriveCertificates(path, contents[0])
	}, path)
	if err != nil {
		return nil, fmt.Errorf("--cluster-secret-file: %w", err)
	}
	// The handshake proves that the peer has the private key of its certificate,
	// so a known public key proves that it knows the secret.
	verify := func(state tls.ConnectionState) error {
		if len(state.PeerCertificates) == 0 {
			return errNoCertificate
		}
		for _, known := range derived.get() {
			if key, ok := known.Leaf.PublicKey.(ed25519.PublicKey); ok && key.Equal(state.PeerCertificates[0].PublicKey) {
				return nil
			}
		}
		return errors.New("the peer has another cluster secret: give every node the same --cluster-secret-file")
	}
	return mutualTLS(func() *tls.Certificate { return derived.get()[0] }, verify), nil
}

func deriveCertificates(path string, text []byte) ([]*tls.Certificate, error) {
	secrets, err := parseSecrets(path, text)
	if err != nil {
		return nil, err
	}
	certificates := make([]*tls.Certificate, len(secrets))
	for i, secret := range secrets {
		if len(secret) < minSecretBytes {
			return nil, fmt.Errorf("%s: each line is a secret of at least %d characters; make one with `openssl rand -base64 32`", path, minSecretBytes)
		}
		if certificates[i], err = deriveCertificate(secret); err != nil {
			return nil, err
		}
	}
	return certificates, nil
}

// deriveCertificate is part of the peer protocol: nodes that derive different
// keys from one secret cannot talk.
func deriveCertificate(secret string) (*tls.Certificate, error) {
	seed, err := hkdf.Key(sha256.New, []byte(secret), nil, "lockserver peer key v1", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "lockserver peer"},
		NotBefore: time.Unix(0, 0),
		NotAfter:  time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, nil
}
