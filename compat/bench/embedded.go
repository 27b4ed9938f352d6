package main

import (
	"context"
	"log/slog"

	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/server"
)

// embeddedRow measures one durable node inside this process. redis may be nil.
func (b *bench) embeddedRow(redis *peer) {
	b.scoped("embedded", func(t harness.T) {
		node, err := server.Start(context.Background(), server.Config{
			Listen: harness.FreeAddr(t), DataDir: harness.TempDir(t), Logger: slog.New(slog.DiscardHandler),
		})
		harness.Check(t, err)
		t.Cleanup(func() { _ = node.Kill() })
		harness.Check(t, node.WaitReady(context.Background()))
		loadLockScripts(t, node.Addr())
		servers := map[string]*peer{nameLockserver: {addrs: []string{node.Addr()}}, nameRedis: redis}
		b.wideRow("lock+unlock on one embedded node", onEach(servers, func(t harness.T, addr string) []step {
			return b.lockers(t, wideClients, addr)
		}))
	})
}
