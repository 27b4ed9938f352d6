package chaos

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/chaos/check"
	"github.com/lockserver/lockserver/compat/harness"
)

// The primary grants a lock while its replica is out of reach, and dies. The replica grants it again.
func TestControlRedisLosesALockOnFailover(t *testing.T) {
	t.Parallel()
	harness.Need(t, "redis-server")
	primary := harness.StartRedis(t, "--repl-diskless-sync-delay", "0")
	replica := harness.StartRedis(t, "--replicaof", "127.0.0.1", harness.Port(primary.Addr))
	harness.Await(t, "the replica to be in step", func() error {
		if info, err := harness.Info(redis.Options{Addr: replica.Addr}, "replication"); info["master_link_status"] != "up" {
			return fmt.Errorf("INFO gives %v, %w", info, err)
		}
		return nil
	})
	l := newLoad(t, 1, nil)
	acquire := func(owner int, addr string) {
		l.addrs = []string{addr}
		c := &client{load: l, number: owner, random: rand.New(rand.NewPCG(1, 0))}
		defer c.hangUp()
		for _, lock := range []*object{reentrantLock, plainLock} {
			require.Equal(t, served, c.operate(objectKey{object: lock}, check.Acquire))
		}
	}

	replica.Pause()
	require.Equal(t, "1", ask(primary.Addr, "CLIENT", "KILL", "TYPE", "replica").Text)
	acquire(0, primary.Addr)
	acquire(1, primary.Addr)
	require.NoError(t, l.verdict(), "the primary alone is right")

	primary.Kill()
	replica.Resume()
	insist(t, replica.Addr, "REPLICAOF", "NO", "ONE")
	acquire(1, replica.Addr)
	err := l.verdict()
	require.ErrorIs(t, err, check.ErrNotLinearizable)
	for line := range strings.Lines(err.Error()) {
		_, timeline, _ := strings.Cut(strings.TrimSpace(line), "see ")
		require.FileExists(t, timeline)
	}
	require.ErrorContains(t, err, "reentrant-0.html")
	require.ErrorContains(t, err, "setnx-0.html")
}

// Each script does to a healthy node, behind the clients' backs, what a faulty cluster would.
func TestControlEachCheckerCatchesAPlantedFault(t *testing.T) {
	t.Parallel()
	eachKey := func(pattern, action string) string {
		return fmt.Sprintf(`for _, key in ipairs(redis.call('keys', '%s')) do redis.call(%s) end`, pattern, action)
	}
	l := startLoad(t, 1, []string{harness.StartNode(t).Addr})
	l.awaitProgress()
	require.NoError(t, l.verdict())
	for _, planted := range []struct {
		script string
		want   error
		in     string
	}{
		{eachKey("reentrant-*", `'del', key`), check.ErrNotLinearizable, "reentrant"},
		{eachKey("setnx-*", `'del', key`), check.ErrNotLinearizable, "setnx"},
		{eachKey("semaphore-*", `'set', key, 0`), check.ErrNotLinearizable, "semaphore"},
		{eachKey("counter-*", `'incr', key`), check.ErrNotLinearizable, "counter"},
		{eachKey("lease-*", `'del', key`), check.ErrLeaseEarly, ""},
		{eachKey("lease-*", `'pexpire', key, redis.call('pttl', key) + 300`), check.ErrLeaseLate, ""},
		{`redis.call('decr', 'fenced:token')`, check.ErrTokenFell, ""},
		{`redis.call('incr', 'messages')`, check.ErrMessages, ""},
	} {
		caught := func() bool {
			for line := range strings.Lines(fmt.Sprint(l.verdict())) {
				if strings.Contains(line, planted.want.Error()) && strings.Contains(line, planted.in) {
					return true
				}
			}
			return false
		}
		require.False(t, caught(), "before %s", planted.script)
		harness.Await(t, "a checker to object to "+planted.script, func() error {
			insist(t, l.addrs[0], "EVAL", planted.script, "0")
			if l.awaitProgress(); !caught() {
				return fmt.Errorf("nothing says %w", planted.want)
			}
			return nil
		})
	}
}

// Two nodes that each take themselves for the whole cluster are a split brain.
func TestControlTheDigestCheckerCatchesReplicasThatDiffer(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1, []string{harness.StartNode(t).Addr, harness.StartNode(t).Addr})
	for _, addr := range l.addrs {
		insist(t, addr, "SET", "owner", addr)
		l.spawn(1, func(c *client) { c.collectDigests(addr) })
	}
	l.await("digests at one index", func() bool {
		_, err := check.Digests(l.digests)
		return err != nil
	})
	require.ErrorIs(t, l.verdict(), check.ErrDiverged)
}

func TestControlAPowerLossDropsWhatWasNotSynced(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(harness.TempDir(t), "disk")
	disk := mountDisk(t, dir)
	shell := func(script string) string {
		output, err := exec.Command("sh", "-ec", `cd "$0"; `+script, dir).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	shell(`echo synced > kept; : > emptied; sync kept .; echo late >> kept; echo late > emptied; echo nameless > lost; sync lost`)
	require.Equal(t, "emptied:late\nkept:synced\nkept:late\nlost:nameless\n", shell("grep . *"))
	require.NoError(t, disk.LosePower(nil))
	require.Equal(t, "emptied\nkept\nsynced\n", shell("ls; cat *"))

	// A node truncates a deleted file only if it has no link left.
	require.Equal(t, "0\n", shell("exec 3<kept; rm kept; stat -L -c %h /dev/fd/3"))
	require.NoError(t, disk.LosePower(nil))
	require.Equal(t, "1\n", shell("stat -c %h kept"))
}

func TestControlDisksThatIgnoreFsyncAreCaught(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{size: 3, faultyDisks: true})
	l := startLoad(t, 1, addrs(r.members...))
	for _, n := range r.members {
		n.disk.Lie()
	}
	l.awaitProgress()
	l.awaitProgress()
	r.losePower(nil, r.members...)
	r.heal()
	r.settle()
	require.ErrorIs(t, l.finish(addrs(r.members...)...), check.ErrNotLinearizable)
}
