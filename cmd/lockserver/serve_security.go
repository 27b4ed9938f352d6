package main

import (
	"errors"
	"os"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/server"
)

// passwordVariable has no flag, as any user of a machine can read a command line.
const passwordVariable = "LOCKSERVER_PASSWORD"

type securityFlags struct {
	PasswordFile string `placeholder:"FILE" help:"Passwords of the default user, one a line. Or set LOCKSERVER_PASSWORD."`
	UsersFile    string `placeholder:"FILE" help:"Lines of NAME app|admin PASSWORD."`
	NoAuth       bool   `help:"Listen beyond loopback with no password, certificate or cluster secret."`

	TLSCertFile string `name:"tls-cert-file" placeholder:"FILE" help:"Certificate for clients; turns on TLS (rediss://)."`
	TLSKeyFile  string `name:"tls-key-file" placeholder:"FILE" help:"Key of that certificate."`
	TLSCAFile   string `name:"tls-ca-file" placeholder:"FILE" help:"Require client certificates signed by these authorities."`

	HTTPTLS   bool     `name:"http-tls" help:"Serve --http as HTTPS, with --tls-cert-file."`
	HTTPHosts []string `name:"http-hosts" placeholder:"NAME" help:"Host names to accept on --http, besides localhost and IP addresses."`

	ClusterSecretFile string `placeholder:"FILE" help:"Secret shared by all nodes, from which they get mutual TLS."`
	PeerCertFile      string `placeholder:"FILE" help:"Certificate for peers, instead of a cluster secret."`
	PeerKeyFile       string `placeholder:"FILE" help:"Key of that certificate."`
	PeerCAFile        string `name:"peer-ca-file" placeholder:"FILE" help:"Authorities that sign the certificates of this cluster's nodes, and no others."`
}

func (f securityFlags) apply(config *server.Config) (err error) {
	log := config.Logger
	config.NoAuth, config.HTTPHosts = f.NoAuth, f.HTTPHosts
	credentials := access.Credentials{Password: os.Getenv(passwordVariable), PasswordFile: f.PasswordFile, UsersFile: f.UsersFile}
	if config.Users, err = access.NewUsers(credentials, log); err != nil {
		return err
	}
	if config.TLS, err = access.ServerTLS(access.TLSFiles{CertFile: f.TLSCertFile, KeyFile: f.TLSKeyFile, CAFile: f.TLSCAFile}, log); err != nil {
		return err
	}
	if f.HTTPTLS {
		if config.TLS == nil {
			return errors.New("--http-tls needs --tls-cert-file and --tls-key-file")
		}
		// No client certificate here: health probes have none.
		if config.HTTPTLS, err = access.ServerTLS(access.TLSFiles{CertFile: f.TLSCertFile, KeyFile: f.TLSKeyFile}, log); err != nil {
			return err
		}
	}
	config.PeerTLS, err = access.PeerTLS(f.ClusterSecretFile, access.TLSFiles{CertFile: f.PeerCertFile, KeyFile: f.PeerKeyFile, CAFile: f.PeerCAFile}, log)
	return err
}
