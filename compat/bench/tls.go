package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockserver/lockserver/compat/harness"
)

// tlsRow repeats the table's first workload over TLS.
func (b *bench) tlsRow() {
	b.scoped("TLS", func(t harness.T) {
		certFile, keyFile, config := newCertificate(t)
		flags := []string{"--tls-cert-file", certFile, "--tls-key-file", keyFile}
		cluster := harness.StartCluster(t, replicas, slices.Concat(b.serverFlags, flags)...)
		cluster.Probe.TLSConfig = config
		servers := map[string]*peer{nameLockserver: {[]string{cluster.Leader().Addr}, pids(cluster)}}
		if b.uses("redis") {
			addr := harness.FreeAddr(t)
			redis := startRedis(t, append(flags, "--tls-port", harness.Port(addr), "--tls-auth-clients", "no")...)
			servers[nameRedis] = &peer{[]string{addr}, []int{redis.PID()}}
		}
		w := workloads()[0]
		b.wideRow(w.name+", TLS", onEach(servers, func(t harness.T, addr string) []step {
			return each(wideClients, func() step {
				socket, err := tls.Dial("tcp", addr, config)
				harness.Check(t, err)
				return w.open(t, newConn(t, socket))
			})
		}))
	})
}

// newCertificate makes a self-signed certificate for loopback, and a client configuration that trusts it.
func newCertificate(t harness.T) (certFile, keyFile string, client *tls.Config) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Check(t, err)

	dir, certPEM := harness.TempDir(t), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	harness.Check(t, os.WriteFile(certFile, certPEM, 0o600))
	harness.Check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	client = &tls.Config{RootCAs: x509.NewCertPool()}
	client.RootCAs.AppendCertsFromPEM(certPEM)
	return certFile, keyFile, client
}
