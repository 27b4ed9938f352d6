package cluster

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// minSnapshotLogBytes is the least growth of the log that is worth a snapshot. A larger store waits
// for half its own snapshot's size, so that snapshots cost a bounded share of the writes.
const minSnapshotLogBytes = 32 << 20

// minTrailingEntries exceeds what a deposed leader leaves uncommitted. Raft cannot go on from a
// snapshot that ends before the follower's own log does.
const minTrailingEntries = 16

// compactLog takes a snapshot whenever the log has grown enough, in entries or in bytes.
func (n *Node) compactLog() {
	for n.sleep(UntilTick()) {
		latest := n.disk.snapshots.latest()
		if n.raft.AppliedIndex() < latest.Index+n.cfg.SnapshotEntries &&
			n.disk.log.grownBytes.Load() < max(minSnapshotLogBytes, latest.Size/2) {
			continue
		}
		if err := n.Snapshot(); err != nil {
			n.log.Debug("no snapshot was taken", "error", err)
		}
	}
}

// Snapshot writes a snapshot now. The log keeps the entries since the previous one, for followers
// that are a little behind.
func (n *Node) Snapshot() error {
	n.installing.Lock()
	defer n.installing.Unlock()
	started, grown := time.Now(), n.disk.log.grownBytes.Load()
	previous := n.disk.snapshots.latest().Index
	if n.raft.AppliedIndex() <= previous {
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
