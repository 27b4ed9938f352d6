package cluster

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// stoppedLoneNode has a snapshot, and after it the keys k0 to k9 in an entry each.
func stoppedLoneNode(t *testing.T) *testNode {
	n := newCluster(t, 0).add()
	n.address = ""
	n.start()
	for range 2 {
		for range minTrailingEntries {
			n.do("incr early")
		}
		require.NoError(t, n.Snapshot())
	}
	for i := range 10 {
		n.do("incr k" + strconv.Itoa(i))
	}
	n.stop()
	return n
}

func fileOf(t *testing.T, n *testNode, pattern string) string {
	paths, err := filepath.Glob(filepath.Join(n.cfg.Dir, stateDir, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths[len(paths)-1]
}

func edit(t *testing.T, path string, change func(content []byte)) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	change(content)
	require.NoError(t, os.WriteFile(path, content, 0o600))
}

func tearLastAppend(content []byte) {
	end := len(bytes.TrimRight(content, "\x00"))
	clear(content[end-20:])
}

func TestDamageIsNeverServed(t *testing.T) {
	t.Parallel()
	segment := func(change func([]byte)) func(*testing.T, *testNode) {
		return func(t *testing.T, n *testNode) { edit(t, fileOf(t, n, "log/*.wal"), change) }
	}
	remove := func(pattern string) func(*testing.T, *testNode) {
		return func(t *testing.T, n *testNode) { require.NoError(t, os.RemoveAll(fileOf(t, n, pattern))) }
	}
	for name, damage := range map[string]func(*testing.T, *testNode){
		"a flipped bit in an entry":                         segment(func(b []byte) { b[bytes.Index(b, []byte("\x02k5"))+2] ^= 1 }),
		"a hole in the log":                                 segment(func(b []byte) { at := bytes.Index(b, []byte("\x02k5")); clear(b[at-64 : at+64]) }),
		"an acknowledged last append with no other replica": segment(tearLastAppend),
		"a lost log file":                                   remove("log/*.wal"),
		"a lost log folder":                                 remove("log"),
		"a lost snapshot":                                   remove("snapshots/*"),
		"a lost node file":                                  remove(nodeFile),
		"a flipped bit in the snapshot": func(t *testing.T, n *testNode) {
			edit(t, fileOf(t, n, "snapshots/*/state.bin"), func(b []byte) { b[len(b)/2] ^= 1 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := stoppedLoneNode(t)
			damage(t, n)
			require.ErrorContains(t, n.tryStart(), "damaged")
			require.ErrorContains(t, n.tryStart(), "damaged", "a second start")
		})
	}
}

func TestATornLastAppendIsRepairedFromTheOtherReplicas(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.load(c.nodes...)()
	torn := c.nodes[0]
	torn.stop()
	edit(t, fileOf(t, torn, "log/*.wal"), tearLastAppend)

	c.isolate(torn)
	torn.start()
	require.True(t, torn.abstains(), "it acknowledged an entry that it no longer has")
	c.heal()
	torn.awaitReady()
	require.False(t, torn.abstains())
	c.requireSameState(c.nodes...)
}

func TestADirectoryServesOneNodeAndIsPrivate(t *testing.T) {
	t.Parallel()
	n := stoppedLoneNode(t)
	n.start()
	require.Equal(t, "1", n.do("get k9"))
	require.ErrorIs(t, n.tryStart(), ErrDirInUse)
	require.NoError(t, n.Snapshot())
	n.stop()
	require.NoError(t, filepath.Walk(filepath.Join(n.cfg.Dir, stateDir), func(path string, info fs.FileInfo, err error) error {
		require.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))

	n.cfg.ID = "other"
	require.ErrorContains(t, n.tryStart(), "belongs to node n1")

	db, err := lockState(n.cfg, filepath.Join(n.cfg.Dir, stateDir))
	require.NoError(t, err)
	require.NoError(t, db.Set(identityKey, []byte(`{"format":99}`)))
	require.NoError(t, db.Close())
	require.ErrorContains(t, n.tryStart(), "format version 99")
}

func TestAFailedAppendStopsTheNode(t *testing.T) {
	t.Parallel()
	n := stoppedLoneNode(t)
	n.start()
	n.do("incr k0")
	log := n.disk.log
	log.writing.Lock()
	log.mark = fileMark{} // every write to it fails
	log.writing.Unlock()

	_, err := n.NewCaller().Do("incr k1")
	require.Error(t, err)
	<-n.Failed()
	require.ErrorContains(t, n.Err(), "the disk under "+n.cfg.Dir+" failed")
	n.stop()
	n.start()
	require.Equal(t, "2", n.do("get k0"))
}

func TestAnEntryThatTheLogCouldNotReadBackIsNeverStored(t *testing.T) {
	n := stoppedLoneNode(t)
	n.start()
	n.do("incr k0")
	_, err := n.NewCaller().Do("fill k0 " + strconv.Itoa(64<<20))
	require.Error(t, err)
	require.Equal(t, "2", n.do("get k0"))
	n.stop()
	n.start()
	require.Equal(t, "2", n.do("get k0"))
}
