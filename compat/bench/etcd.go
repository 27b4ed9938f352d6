package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/lockserver/lockserver/compat/harness"
)

func (b *bench) etcd() *peer {
	if b.services.etcd != nil {
		return b.services.etcd
	}
	p, dir := &peer{}, harness.TempDir(b.whole)
	var peerURLs, members []string
	for i := range replicas {
		peerURLs = append(peerURLs, "http://"+harness.FreeAddr(b.whole))
		members = append(members, fmt.Sprintf("e%d=%s", i, peerURLs[i]))
	}
	for i, peerURL := range peerURLs {
		name, addr := fmt.Sprintf("e%d", i), harness.FreeAddr(b.whole)
		server := harness.NewProcess(b.whole, filepath.Join(dir, name+".log"), b.options.etcd,
			"--name", name, "--data-dir", filepath.Join(dir, name), "--initial-cluster", strings.Join(members, ","),
			"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL,
			"--listen-client-urls", "http://"+addr, "--advertise-client-urls", "http://"+addr)
		server.Start()
		p.addrs, p.pids = append(p.addrs, addr), append(p.pids, server.PID())
	}
	b.services.etcd = p
	return p
}

func dialEtcd(t harness.T, addrs ...string) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: addrs, Logger: zap.NewNop()})
	harness.Check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// etcdLeader is one client, connected to the leader. Sessions share it, as etcd's docs advise:
// gRPC then gathers their requests into fewer writes.
func etcdLeader(t harness.T, p *peer) (leader *clientv3.Client) {
	probe := dialEtcd(t, p.addrs...)
	harness.Await(t, "etcd's leader", func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		for _, addr := range p.addrs {
			status, err := probe.Status(ctx, addr)
			if err != nil {
				return err
			}
			if status.Leader == status.Header.MemberId {
				leader = dialEtcd(t, addr)
				return nil
			}
		}
		return errors.New("no member leads")
	})
	return leader
}

func etcdCycle(t harness.T, client *clientv3.Client, name string) step {
	session, err := concurrency.NewSession(client)
	harness.Check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	mutex := concurrency.NewMutex(session, "/"+name)
	return func(context.Context) error {
		if err := mutex.Lock(client.Ctx()); err != nil {
			return err
		}
		return mutex.Unlock(client.Ctx())
	}
}

func (b *bench) etcdCycles(clients int) contender {
	p := b.etcd()
	return contender{nameEtcd, p.pids, closedLoop(func(t harness.T) []step {
		client := etcdLeader(t, p)
		return each(clients, func() step { return etcdCycle(t, client, newLockName()) })
	})}
}
