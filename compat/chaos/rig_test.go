package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/chaos/faultfs"
	"github.com/lockserver/lockserver/compat/chaos/links"
	"github.com/lockserver/lockserver/compat/harness"
)

// setup is what a cluster under test is made of.
type setup struct {
	size            int
	faultyDisks     bool // each node's data is on a faultfs
	embedded        bool // the nodes run server.Start in the test binary, and their wall clocks can step
	crowded         bool // the store has so many other keys that it packs the locks
	snapshotEntries int  // 0 is the default
}

// node is a process, with the means to harm it.
type node struct {
	*harness.Node
	proxy     string
	disk      *faultfs.Disk
	clockFile string
	// What the test has done to it, so that any other exit is a failure.
	killed, terminated bool
	logFrom            int // where the latest start's log begins
}

// rig is a cluster whose peer links pass through proxies. Only the test's goroutine uses it.
type rig struct {
	t       *testing.T
	net     *links.Network
	nodes   []*node // the founders, and a spare
	members []*node
	leaving *node // a member whose removal has been asked for
	// errands are commands that run beside the faults, and may fail because of them.
	errands sync.WaitGroup
}

func startRig(t *testing.T, s setup) *rig {
	r := &rig{t: t, net: links.New()}
	t.Cleanup(r.net.Close)
	var peers []string
	for i := range s.size + 1 {
		n := r.addNode("n"+strconv.Itoa(i+1), s)
		peers = append(peers, n.ID+"="+n.proxy)
	}
	r.members = slices.Clone(r.nodes[:s.size])
	for _, n := range r.members {
		n.Args = append(n.Args, "--peers="+strings.Join(peers[:s.size], ","))
		n.start()
	}
	r.settle()
	if s.crowded {
		const crowd = "for i = 1, 2000 do redis.call('set', 'crowd:' .. i, i) end return 1"
		require.NoError(t, harness.Client(t, r.members[0].Addr).Eval(t.Context(), crowd, nil).Err())
	}
	return r
}

func (r *rig) addNode(id string, s setup) *node {
	t := r.t
	n := &node{Node: harness.NewNode(t, id, "--drain-time=200ms"), proxy: harness.FreeAddr(t)}
	n.Args = append(n.Args, "--peer-advertise="+n.proxy, "--snapshot-entries="+strconv.Itoa(s.snapshotEntries))
	require.NoError(t, r.net.Proxy(id, n.proxy, n.PeerAddr))
	if s.embedded {
		self, err := os.Executable()
		require.NoError(t, err)
		n.clockFile = filepath.Join(filepath.Dir(n.LogPath), "clock")
		n.Args[0], n.Env = self, []string{clockFileVariable + "=" + n.clockFile}
	}
	if s.faultyDisks {
		n.disk = mountDisk(t, n.DataDir)
	}
	t.Cleanup(n.kill)
	r.nodes = append(r.nodes, n)
	return n
}

// mountDisk skips the test where FUSE is missing.
func mountDisk(t *testing.T, dir string) *faultfs.Disk {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	disk, err := faultfs.Mount(dir)
	if err != nil {
		harness.Skip(t, "disk faults need FUSE (/dev/fuse, and root or fusermount3): %v", err)
	}
	t.Cleanup(func() { require.NoError(t, disk.Unmount()) })
	return disk
}

func (n *node) start() {
	n.killed, n.terminated, n.logFrom = false, false, 0
	if info, err := os.Stat(n.LogPath); err == nil {
		n.logFrom = int(info.Size())
	}
	n.Start()
}

func (n *node) latestLog() string { return n.Log()[n.logFrom:] }

func (n *node) kill() { killAtOnce(n) }

func killAtOnce(nodes ...*node) {
	for _, n := range nodes {
		n.killed = n.killed || n.Running()
		n.Signal(syscall.SIGKILL)
	}
	for _, n := range nodes {
		if n.disk != nil {
			n.disk.Abort()
		}
		n.Kill()
	}
}

func (r *rig) losePower(luck *rand.Rand, nodes ...*node) {
	killAtOnce(nodes...)
	for _, n := range nodes {
		require.NoError(r.t, n.disk.LosePower(luck))
	}
}

func (r *rig) erase(n *node) {
	n.kill()
	if n.disk != nil {
		require.NoError(r.t, n.disk.Erase())
	} else {
		require.NoError(r.t, os.RemoveAll(n.DataDir))
	}
}

// joinThrough makes an empty node enter the cluster at its next start.
func (n *node) joinThrough(member *node) {
	n.Args = slices.DeleteFunc(n.Args, func(arg string) bool {
		return strings.HasPrefix(arg, "--join=") || strings.HasPrefix(arg, "--peers=")
	})
	n.Args = append(n.Args, "--join="+member.proxy)
}

func (r *rig) stepClock(n *node, offset time.Duration) {
	require.NoError(r.t, os.WriteFile(n.clockFile, []byte(offset.String()), 0o600))
}

func without(nodes []*node, left ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return slices.Contains(left, n) })
}

func addrs(nodes ...*node) (list []string) {
	for _, n := range nodes {
		list = append(list, n.Addr)
	}
	return list
}

func (r *rig) cut(from, to []*node) {
	for _, a := range from {
		for _, b := range to {
			r.net.Cut(a.ID, b.ID)
		}
	}
}

// isolate cuts the nodes off from all others, in both directions.
func (r *rig) isolate(nodes ...*node) {
	rest := without(r.nodes, nodes...)
	r.cut(nodes, rest)
	r.cut(rest, nodes)
}

// raftInfo is empty if the node does not answer.
func raftInfo(n *node) map[string]string {
	info, _ := harness.Info(redis.Options{Addr: n.Addr}, "raft")
	return info
}

func (n *node) leads() bool { return raftInfo(n)["raft_role"] == "leader" }

// ranked lists the members, with the leader first if there is one.
func (r *rig) ranked() []*node {
	first := max(0, slices.IndexFunc(r.members, (*node).leads))
	return slices.Concat(r.members[first:], r.members[:first])
}

// heal ends every fault and starts the members that are down. A node must have stopped if its disk
// refused it something, and must not have stopped unasked otherwise.
func (r *rig) heal() {
	r.net.Heal()
	refused := map[*node]bool{}
	for _, n := range r.nodes {
		n.Resume()
		refused[n] = n.disk != nil && n.disk.Heal()
	}
	for _, n := range r.members {
		switch {
		case n.killed:
		case refused[n]:
			r.requireDiskFailure(n)
		case n.terminated:
			// A signal that comes before the program has a handler ends it with -1.
			require.LessOrEqual(r.t, n.Wait(), 0, "the exit code of %s after SIGTERM", n.ID)
		default:
			require.True(r.t, n.Running(), "%s stopped by itself", n.ID)
			continue
		}
		require.NotRegexp(r.t, `(?m)^(panic|fatal error):`, n.latestLog())
		n.start()
	}
	r.errands.Wait()
}

func (r *rig) requireDiskFailure(n *node) {
	if code := n.Wait(); !n.terminated {
		require.Equal(r.t, 1, code, "the exit code of %s after its disk failed", n.ID)
		require.Regexp(r.t, "no space left on device|input/output error", n.latestLog())
	}
}

// settle waits until each member sees all members, and no others, as ready voters, and has caught up.
func (r *rig) settle() {
	if gone := r.leaving; gone != nil {
		r.members, r.leaving = without(r.members, gone), nil
		harness.Await(r.t, "the removal of "+gone.ID, func() error {
			if reply := ask(r.members[0].Addr, "RAFT", "REMOVE", gone.ID); !strings.Contains(reply.Text, "no member named") {
				return fmt.Errorf("RAFT REMOVE answers %v", reply)
			}
			return nil
		})
		defer r.erase(gone)
	}
	for _, n := range r.members {
		harness.Await(r.t, n.ID+" to see a whole cluster", func() error {
			for _, member := range r.members {
				require.True(r.t, member.Running(), "%s stopped by itself", member.ID)
			}
			members := ask(n.Addr, "RAFT", "MEMBERS")
			text := members.String()
			if want := len(r.members); len(members.Elems) != want ||
				strings.Count(text, `"voter", 1`) != want || strings.Count(text, `"ready", 1`) != want {
				return fmt.Errorf("RAFT MEMBERS answers %s", text)
			}
			return n.Ready()
		})
	}
	r.awaitCatchUp()
}

// awaitCatchUp waits until each member has applied all that is committed by now. Readiness does not
// say so: a follower that was cut off for less than an election timeout never knew of it.
func (r *rig) awaitCatchUp() {
	var committed int
	for _, n := range r.members {
		committed = max(committed, r.awaitIndex(n, "raft_commit_index", 0))
	}
	for _, n := range r.members {
		r.awaitIndex(n, "raft_applied_index", committed)
	}
}

func (r *rig) awaitIndex(n *node, field string, least int) (index int) {
	harness.Await(r.t, fmt.Sprintf("%s of %s to reach %d", field, n.ID, least), func() (err error) {
		if index, err = strconv.Atoi(raftInfo(n)[field]); err == nil && index < least {
			return fmt.Errorf("it is %d", index)
		}
		return err
	})
	return index
}

func (r *rig) countInLogs(text string) (count int) {
	for _, n := range r.nodes {
		count += strings.Count(n.Log(), text)
	}
	return count
}
