package cluster

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/raft"
)

// snapshotLogBytes is how much the log may grow between snapshots. A larger store allows
// half its own snapshot's size, so that snapshots cost a bounded share of the writes.
const snapshotLogBytes = 32 << 20

// minTrailingEntries exceeds what a deposed leader leaves uncommitted. Raft cannot go on from a
// snapshot that ends before the follower's own log does.
const minTrailingEntries = 16

// compactLog takes a snapshot whenever the log has grown enough.
func (n *Node) compactLog() {
	for due := snapshotDue(); n.sleep(UntilTick()); {
		n.disk.trash.empty()
		if n.logGrowth() < due {
			continue
		}
		if err := n.Snapshot(); err != nil {
			n.log.Debug("no snapshot was taken", "error", err)
		}
		due = snapshotDue()
	}
}

// logGrowth is 1 when the log has gained as much since the last snapshot as it may, in entries or in bytes.
func (n *Node) logGrowth() float64 {
	latest := n.disk.snapshots.latest()
	entries := float64(n.appliedIndex()) - float64(latest.Index)
	bytes := float64(n.disk.log.grownBytes.Load())
	return max(entries/float64(n.cfg.SnapshotEntries), bytes/float64(max(snapshotLogBytes, latest.Size/2)))
}

// snapshotDue is the growth at which the next snapshot is taken. Nodes have the same log, so with a
// fixed one they would all write theirs at once, and no majority would be left to commit at full speed.
func snapshotDue() float64 { return 1 - rand.Float64()/3 }

// Snapshot writes a snapshot now. The log keeps the entries since the previous one, for followers
// that are a little behind.
func (n *Node) Snapshot() error {
	n.installing.Lock()
	defer n.installing.Unlock()
	started, grown := time.Now(), n.disk.log.grownBytes.Load()
	previous := n.disk.snapshots.latest().Index
	if n.appliedIndex() <= previous {
		return nil
	}
	conf := n.raft.ReloadableConfig()
	conf.TrailingLogs = max(minTrailingEntries, min(n.raft.LastIndex()-previous, n.cfg.SnapshotEntries))
	if err := n.raft.ReloadConfig(conf); err != nil {
		return err
	}
	if err := n.await(n.raft.Snapshot()); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return err
	}
	n.disk.log.grownBytes.Add(-grown)
	latest := n.disk.snapshots.latest()
	n.log.Debug("snapshot taken", "index", latest.Index, "bytes", latest.Size, "took", time.Since(started))
	return nil
}
