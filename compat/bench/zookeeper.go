package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockserver/lockserver/compat/harness"
)

func (b *bench) zookeeper() *peer {
	if b.services.zookeeper != nil {
		return b.services.zookeeper
	}
	var members strings.Builder
	for id := 1; id <= replicas; id++ {
		fmt.Fprintf(&members, "server.%d=%s:%s\n", id, harness.FreeAddr(b.whole), harness.Port(harness.FreeAddr(b.whole)))
	}
	p := &peer{}
	for id := 1; id <= replicas; id++ {
		dir, addr := harness.TempDir(b.whole), harness.FreeAddr(b.whole)
		config := fmt.Sprintf("tickTime=2000\ninitLimit=10\nsyncLimit=5\nmaxClientCnxns=0\nadmin.enableServer=false\n"+
			"dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%s\n%s", dir, harness.Port(addr), &members)
		harness.Check(b.whole, os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte(config), 0o600))
		harness.Check(b.whole, os.WriteFile(filepath.Join(dir, "myid"), fmt.Append(nil, id), 0o600))
		server := harness.NewProcess(b.whole, filepath.Join(dir, "zookeeper.log"), "java", "-cp", b.options.zookeeper,
			"org.apache.zookeeper.server.quorum.QuorumPeerMain", filepath.Join(dir, "zoo.cfg"))
		server.Start()
		p.addrs, p.pids = append(p.addrs, addr), append(p.pids, server.PID())
	}
	b.services.zookeeper = p
	b.measure(b.zookeeperCycles(busyClients), jvmWarmUpRounds*b.duration)
	return p
}

func zookeeperLeader(t harness.T, p *peer) (leader string) {
	harness.Await(t, "ZooKeeper's leader", func() error {
		for _, addr := range p.addrs {
			var status []byte
			err := harness.Run(func(t harness.T) {
				c := dial(t, addr)
				_, err := io.WriteString(c.socket, "srvr")
				harness.Check(t, err)
				status, err = io.ReadAll(c.socket)
				harness.Check(t, err)
			})
			if err != nil {
				return err
			}
			if strings.Contains(string(status), "Mode: leader") {
				leader = addr
				return nil
			}
		}
		return errors.New("no server leads")
	})
	return leader
}

// zookeeperCycles creates and deletes an ephemeral node: the least that a lock there can cost.
func (b *bench) zookeeperCycles(clients int) contender {
	p := b.zookeeper()
	return contender{nameZooKeeper, p.pids, closedLoop(func(t harness.T) []step {
		leader := zookeeperLeader(t, p)
		return each(clients, func() step {
			session, _, err := zk.Connect([]string{leader}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
			harness.Check(t, err)
			t.Cleanup(session.Close)
			path, owner, acl := "/"+newLockName(), []byte(newOwner()), zk.WorldACL(zk.PermAll)
			_, _, err = session.Exists(path) // opens the session before the round starts
			harness.Check(t, err)
			return func(context.Context) error {
				if _, err := session.Create(path, owner, zk.FlagEphemeral, acl); err != nil {
					return err
				}
				return session.Delete(path, -1)
			}
		})
	})}
}
