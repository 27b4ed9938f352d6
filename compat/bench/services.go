package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"

	"github.com/lockserver/lockserver/compat/harness"
)

// replicas is the size of every service that is measured.
const replicas = 3

// services holds what has been started. Each starts when a scenario first asks for it.
type services struct {
	lockserver *harness.Cluster
	redis      *peer
	etcd       *peer
	zookeeper  *peer
}

// peer is another service's processes.
type peer struct {
	addrs []string
	pids  []int
}

func (b *bench) uses(peer string) bool { return slices.Contains(b.peers, peer) }

func (b *bench) dropMissingPeers() {
	b.peers = slices.DeleteFunc(b.peers, func(name string) bool {
		var err error
		switch name {
		case "redis":
			_, err = exec.LookPath("redis-server")
		case "etcd":
			_, err = exec.LookPath(b.options.etcd)
		case "zookeeper":
			_, err = os.Stat(b.options.zookeeper)
		}
		if err != nil {
			fmt.Printf("Skipped %s: %v\n\n", name, err)
		}
		return err != nil
	})
}

func (b *bench) lockserver() *harness.Cluster {
	if b.services.lockserver == nil {
		b.services.lockserver = b.startLockserver(b.whole)
	}
	return b.services.lockserver
}

func (b *bench) startLockserver(t harness.T) *harness.Cluster {
	cluster := harness.StartCluster(t, replicas, b.serverFlags...)
	leader := cluster.Leader()
	log.Printf("lockserver's leader is process %d, RESP on %s, HTTP on %s", leader.PID(), leader.Addr, leader.HTTPAddr)
	loadLockScripts(t, leader.Addr)
	return cluster
}

func pids(cluster *harness.Cluster) (pids []int) {
	for _, n := range cluster.Nodes {
		pids = append(pids, n.PID())
	}
	return pids
}

func startRedis(t harness.T, flags ...string) *harness.Redis {
	server := harness.StartRedis(t, slices.Concat(harness.DurableRedis, flags)...)
	loadLockScripts(t, server.Addr)
	return server
}

// redis is three independent servers, each of which syncs a write before it replies.
func (b *bench) redis() *peer {
	if b.services.redis == nil {
		p := &peer{}
		for range replicas {
			server := startRedis(b.whole)
			p.addrs, p.pids = append(p.addrs, server.Addr), append(p.pids, server.PID())
		}
		b.services.redis = p
	}
	return b.services.redis
}
