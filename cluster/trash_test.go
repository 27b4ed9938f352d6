package cluster

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAReplacedSnapshotIsFreedUnlessItIsInUse(t *testing.T) {
	t.Parallel()
	n := stoppedLoneNode(t)
	n.start()
	latestFile := func() string { return fileOf(t, n, "snapshots/*/"+snapshotDataFile) }
	replace := func() {
		n.do("incr k")
		replaced := n.disk.snapshots.latest().ID
		require.NoError(t, n.Snapshot())
		require.NotEqual(t, replaced, n.disk.snapshots.latest().ID, "an answered write is news for a snapshot")
	}

	meta, transfer, err := n.disk.snapshots.Open(n.disk.snapshots.latest().ID)
	require.NoError(t, err)
	replace()
	n.disk.trash.empty()
	sent, err := io.Copy(io.Discard, transfer)
	require.NoError(t, err)
	require.Equal(t, meta.Size, sent, "a follower gets all of it")
	require.NoError(t, transfer.Close())

	link, size := filepath.Join(t.TempDir(), "link"), n.disk.snapshots.latest().Size
	require.NoError(t, os.Link(latestFile(), link))
	replace()
	n.disk.trash.empty()
	linked, err := os.Stat(link)
	require.NoError(t, err)
	require.Equal(t, size, linked.Size(), "a hard link keeps all of it")

	watched, err := os.Open(latestFile())
	require.NoError(t, err)
	defer watched.Close()
	replace()
	eventually(t, "an unused one is freed", func() bool {
		info, err := watched.Stat()
		return err == nil && info.Size() == 0
	})
}
