package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
)

// TLSFiles names the PEM files of one end of a TLS connection.
type TLSFiles struct {
	// CertFile and KeyFile are this end's certificate chain and private key.
	CertFile, KeyFile string
	// CAFile holds the authorities that must have signed the other end's certificate.
	CAFile string
}

// ServerTLS returns the configuration of a listener for clients, or nil when no
// file is named. With a CAFile every client must present a certificate.
func ServerTLS(files TLSFiles, log *slog.Logger) (*tls.Config, error) {
	if files == (TLSFiles{}) {
		return nil, nil
	}
	if files.CertFile == "" || files.KeyFile == "" {
		return nil, errors.New("TLS for clients needs both --tls-cert-file and --tls-key-file")
	}
	pair, err := loadKeyPair(files, log)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert-file, --tls-key-file: %w", err)
	}
	config := &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.get(), nil },
	}
	if files.CAFile != "" {
		authorities, err := loadAuthorities(files.CAFile, log)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca-file: %w", err)
		}
		// ClientCAs is fixed for a listener's life; this callback follows the file.
		config.ClientAuth = tls.RequireAnyClientCert
		config.VerifyConnection = verifyChain(authorities, x509.ExtKeyUsageClientAuth)
	}
	return config, nil
}

// DialTLS returns the configuration of a client. Without a CAFile it trusts the
// system's authorities; the certificate and key are optional.
func DialTLS(files TLSFiles) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if (files.CertFile == "") != (files.KeyFile == "") {
		return nil, errors.New("a client certificate needs both its certificate file and its key file")
	}
	if files.CertFile != "" {
		pair, err := loadKeyPair(files, nil)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{*pair.get()}
	}
	if files.CAFile != "" {
		authorities, err := loadAuthorities(files.CAFile, nil)
		if err != nil {
			return nil, err
		}
		config.RootCAs = authorities.get()
	}
	return config, nil
}

func loadKeyPair(files TLSFiles, log *slog.Logger) (*reloading[*tls.Certificate], error) {
	return newReloading(log, func(contents [][]byte) (*tls.Certificate, error) {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", files.CertFile, files.KeyFile, err)
		}
		return &pair, nil
	}, files.CertFile, files.KeyFile)
}

func loadAuthorities(path string, log *slog.Logger) (*reloading[*x509.CertPool], error) {
	return newReloading(log, func(contents [][]byte) (*x509.CertPool, error) {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(contents[0]) {
			return nil, fmt.Errorf("%s holds no PEM certificate", path)
		}
		return pool, nil
	}, path)
}

var errNoCertificate = errors.New("the other end sent no certificate")

// verifyChain accepts a certificate that one of the authorities signed, whatever its names.
func verifyChain(authorities *reloading[*x509.CertPool], usage x509.ExtKeyUsage) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if len(state.PeerCertificates) == 0 {
			return errNoCertificate
		}
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{
			Roots:         authorities.get(),
			Intermediates: intermediates,
			KeyUsages:     []x509.ExtKeyUsage{usage},
		})
		return err
	}
}
