// Package access decides who may connect: passwords and roles, TLS for
// clients, and mutual TLS between peers.
//
// Every file that it is given is read again each time it is needed, so an edit
// takes effect at the next login or handshake, with no restart and no goroutine.
// An edit that does not parse is logged and the last good version stays in
// force. No error or log line holds a secret.
//
// It knows nothing of RESP, HTTP or Raft.
package access
