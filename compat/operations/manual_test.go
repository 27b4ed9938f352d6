package operations

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
)

func (s *site) threeHosts() []*host {
	for number := 1; number <= 3; number++ {
		s.install(number)
	}
	s.publishNames()
	for _, h := range s.hosts {
		h.startService()
	}
	s.awaitVoters(s.hosts[0], "n1 n2 n3")
	return s.hosts
}

func TestSecureSetUpAndChangingAddresses(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		s := newSite(n)
		open := s.install(9, "LOCKSERVER_PEERS=", "LOCKSERVER_CLUSTER_SECRET_FILE=")
		open.startService()
		assert.Equal(t, 1, open.node.Wait())
		assert.Contains(t, open.node.Log(), "needs --cluster-secret-file")

		hosts := []*host{s.install(1), s.install(2), s.install(3)}
		for _, h := range hosts {
			h.startService()
		}
		awaitPath("/livez", hosts...)
		assert.ErrorContains(t, hosts[0].get("/readyz"), "503")
		s.publishNames()
		awaitPath("/readyz", hosts...)
		assert.NoError(t, hosts[0].get("/metrics"))
		assert.ErrorContains(t, hosts[0].get("/"), "401")
		assert.Regexp(t, `n2 +(leader|follower) +ready +lock2.example:6379 +lock2.example:8379 .* `+packagedVersion, s.must(hosts[0], "status"))

		require.True(t, s.app(hosts[0]).SetNX(t.Context(), "lock", "holder", time.Hour).Val())
		for _, command := range [][]any{{"FLUSHALL"}, {"RAFT", "REMOVE", "n2"}, {"RAFT", "BACKUP"}, {"EVAL", "return redis.call('flushall')", 0}} {
			assert.ErrorContains(t, s.app(hosts[1]).Do(t.Context(), command...).Err(), "no permissions", command)
		}

		stranger := s.install(4, "LOCKSERVER_PEERS=", s.block("LOCKSERVER_JOIN="))
		stranger.write("/etc/lockserver/cluster-secret", "the secret of some other cluster")
		s.publishNames()
		stranger.startService()
		stranger.node.AwaitLog("another cluster secret")
		stranger.node.Kill()

		for _, h := range hosts {
			h.changeAddress()
		}
		s.publishNames()
		s.awaitVoters(hosts[0], "n1 n2 n3")
		for _, h := range hosts {
			assert.Equal(t, "holder", s.app(h).Get(t.Context(), "lock").Val())
			for _, secret := range []string{"cluster-secret", "admin-password"} {
				assert.NotContains(t, h.node.Log(), strings.TrimSpace(read(t, h.path("/etc/lockserver/"+secret))))
			}
		}
	})
}

func TestGrowingFromOneToFiveUnderLoad(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		s := newSite(n)
		first := s.install(1, "LOCKSERVER_PEERS=n1=lock1.example:8379")
		s.publishNames()
		first.startService()
		s.awaitVoters(first, "n1")
		stop := s.load(first)
		s.join(2)
		s.join(3)
		s.awaitVoters(first, "n1 n2 n3")
		s.must(first, "leader transfer n3")
		s.join(4)
		s.join(5)
		assert.Equal(t, "n3", s.awaitVoters(first, "n1 n2 n3 n4 n5"))
		s.must(first, "member remove n3")
		s.must(first, "member remove n5")
		s.awaitVoters(first, "n1 n2 n4")
		stop()
	})
}

func TestReplacingNodesUnderLoad(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		s := newSite(n)
		hosts := s.threeHosts()
		stop := s.load(hosts[0])

		if s.awaitVoters(hosts[0], "n1 n2 n3") != "n2" {
			s.must(hosts[0], "leader transfer n2")
		}
		hosts[1].node.Kill()
		hosts[1].emptyDir(dataDir)
		hosts[1].startService()
		s.awaitVoters(hosts[0], "n1 n2 n3")

		hosts[2].node.Kill()
		assert.Regexp(t, `n3 +- +unreachable`, s.must(hosts[0], "member list"))
		output, err := s.try(hosts[0], "member remove n2")
		assert.Error(t, err)
		assert.Contains(t, output, "would lose the quorum")
		s.must(hosts[0], "member remove n3")
		replacement := s.join(4)
		s.awaitVoters(hosts[0], "n1 n2 n4")

		for _, h := range []*host{hosts[1], replacement} {
			h.node.Terminate()
			h.startService()
			s.awaitVoters(hosts[0], "n1 n2 n4")
		}
		stop()
	})
}

const fencingCounter = "redisson_lock_token:{stock}"

// rejoin brings up the new cluster that restore or recover left on the first host, and checks
// that it grants nothing at first and then gives only tokens above the last one handed out.
func (s *site) rejoin(hosts []*host, lastToken int64) {
	t, ctx := s.t, s.t.Context()
	started := time.Now()
	hosts[0].startService()
	for _, h := range hosts[1:] {
		h.emptyDir(dataDir)
		h.startService()
	}
	app := s.app(hosts[0])
	harness.Await(t, "a write", func() error { return app.Set(ctx, "probe", 1, 0).Err() })
	assert.Greater(t, time.Since(started), 3*time.Second, "a write passed the quarantine")
	s.awaitVoters(hosts[0], "n1 n2 n3")
	assert.Greater(t, app.Incr(ctx, fencingCounter).Val(), lastToken)
	assert.Greater(t, app.Incr(ctx, "redisson_lock_token:{first used after the backup}").Val(), lastToken)
	assert.Equal(t, "holder", s.app(hosts[2]).Get(ctx, "lock").Val())
}

func TestBackupAndRestore(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		s := newSite(n)
		hosts := s.threeHosts()
		app := s.app(hosts[0])
		do(t, app, []any{"SET", "lock", "holder", "NX", "EX", 3600}, []any{"INCR", fencingCounter})
		stop := s.load(hosts[1])
		s.must(hosts[0], "backup /var/backups/locks --server lock3.example:6379")
		stop()
		hosts[0].requirePrivate("/var/backups")
		do(t, app, []any{"SET", "after", 1})
		lastToken := app.IncrBy(t.Context(), fencingCounter, 1_000_000).Val()

		const restore = "restore /var/backups/locks --id n1 --data " + dataDir + " --quarantine 3s"
		output, err := s.try(hosts[0], restore+" --replace")
		assert.Error(t, err)
		assert.Contains(t, output, "in use")
		for _, h := range hosts {
			h.node.Kill()
		}
		output, err = s.try(hosts[0], restore)
		assert.Error(t, err)
		assert.Contains(t, output, "--replace")
		s.must(hosts[0], restore+" --replace")
		s.rejoin(hosts, lastToken)
		assert.Zero(t, s.app(hosts[1]).Exists(t.Context(), "after").Val())
	})
}

func TestRecoveringFromALostMajority(t *testing.T) {
	onOwnNetwork(t, func(n *network) {
		s := newSite(n)
		hosts := s.threeHosts()
		do(t, s.app(hosts[0]), []any{"SET", "lock", "holder", "NX", "EX", 3600}, []any{"INCR", fencingCounter})
		// A backup waits until the node has applied all that was acknowledged.
		s.must(hosts[0], "backup /var/backups/locks")
		hosts[0].node.Kill()
		other := s.app(hosts[1])
		harness.Await(t, "a write that n1 misses", func() error { return other.IncrBy(t.Context(), fencingCounter, 1000).Err() })
		lastToken, err := other.Get(t.Context(), fencingCounter).Int64()
		require.NoError(t, err)
		hosts[1].node.Kill()
		hosts[2].node.Kill()

		hosts[0].startService()
		awaitPath("/livez", hosts[0])
		output, err := s.try(hosts[0], "status")
		assert.Error(t, err)
		assert.Contains(t, output, "reaches no leader")
		hosts[0].node.Terminate()
		s.must(hosts[0], "recover --id n1 --data "+dataDir+" --quarantine 3s --yes")
		s.rejoin(hosts, lastToken)
	})
}
