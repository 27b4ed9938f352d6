package main

import (
	"github.com/dustin/go-humanize/english"

	"github.com/lockserver/lockserver/compat/harness"
)

const (
	nameLockserver = "lockserver"
	nameFollower   = "lockserver, through a follower"
	nameRedLock    = "RedLock, 3 durable Redis"
	nameRedis      = "one durable Redis"
	nameEtcd       = "etcd"
	nameZooKeeper  = "ZooKeeper"
)

// The client counts that the targets speak of.
const (
	busyClients  = 64
	crowdClients = 512
)

// cycles measures lock+unlock with a lock for each client. Past busyClients only RedLock is a peer.
func (b *bench) cycles() {
	results := map[int]map[string]result{}
	for _, clients := range b.clients {
		cluster := b.lockserver()
		contenders := []contender{b.lockserverCycles(nameLockserver, cluster, cluster.Leader, clients)}
		if b.uses("follower") && clients <= busyClients {
			contenders = append(contenders, b.lockserverCycles(nameFollower, cluster, cluster.Follower, clients))
		}
		if b.uses("redis") {
			contenders = append(contenders, b.cyclesOn(nameRedLock, b.redis(), clients))
		}
		if b.uses("etcd") && clients <= busyClients {
			contenders = append(contenders, b.etcdCycles(clients))
		}
		if b.uses("zookeeper") && clients <= busyClients {
			contenders = append(contenders, b.zookeeperCycles(clients))
		}
		results[clients] = b.compareAndShow("Lock+unlock cycles, "+english.Plural(clients, "client", ""), contenders)
	}
	b.cycleTargets(results[1], results[busyClients], results[crowdClients])
}

func (b *bench) lockserverCycles(name string, cluster *harness.Cluster, node func() *harness.Node, clients int) contender {
	return contender{name, pids(cluster), closedLoop(func(t harness.T) []step { return b.lockers(t, clients, node().Addr) })}
}

func (b *bench) cyclesOn(name string, p *peer, clients int) contender {
	return contender{name, p.pids, closedLoop(func(t harness.T) []step { return b.lockers(t, clients, p.addrs...) })}
}

func (b *bench) lockers(t harness.T, clients int, addrs ...string) []step {
	return each(clients, func() step { return b.newLocker(t, newLockName(), addrs...).cycle })
}

func (b *bench) cycleTargets(one, busy, crowd map[string]result) {
	b.ratioTarget("64 clients: cycles against RedLock", busy, nameLockserver, nameRedLock, 2)
	b.ratioTarget("64 clients: cycles against etcd", busy, nameLockserver, nameEtcd, 4)
	if redLock, ok := busy[nameRedLock]; ok {
		b.atMost("64 clients: p99 against RedLock", float64(busy[nameLockserver].p99)/float64(redLock.p99), 1, "x")
	}
	b.ratioTarget("512 clients: cycles against RedLock", crowd, nameLockserver, nameRedLock, 2)
	if busy != nil && crowd != nil {
		b.atLeast("512 clients: cycles against 64 clients", crowd[nameLockserver].rate/busy[nameLockserver].rate, 1, "x")
	}
	b.ratioTarget("1 client: cycles against etcd", one, nameLockserver, nameEtcd, 1.3)
	b.ratioTarget("1 client: cycles against ZooKeeper", one, nameLockserver, nameZooKeeper, 1.3)
	b.ratioTarget("64 clients: through a follower against the leader", busy, nameFollower, nameLockserver, 0.7)
}
