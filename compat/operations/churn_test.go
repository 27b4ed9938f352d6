package operations

import (
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockserver/lockserver/compat/harness"
)

var lockNames = flag.Int("names", 100_000, "distinct lock names to take; the full check is 10000000")

const (
	// nameBytes is the least that all names add up to, so that even a short run would show them if they stayed.
	nameBytes = 40 << 20
	// heapSlack holds the bounded lock history and the buffers that load has grown.
	heapSlack = 24 << 20
	// diskSlack is a log segment, as those come and go whole, and the history in the snapshots.
	diskSlack = 32 << 20
)

// takeLocks takes each name once, as Redisson's hash or as SET NX. One in four is left to expire.
func takeLocks(t *testing.T, client *redis.Client) {
	const batch = 500
	ctx, width := t.Context(), nameBytes / *lockNames
	var workers errgroup.Group
	workers.SetLimit(4)
	for first := 0; first < *lockNames; first += batch {
		workers.Go(func() error {
			_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
				for i := first; i < first+batch; i++ {
					name := fmt.Sprintf("order:%0*d", width, i)
					if i%2 == 0 {
						p.Do(ctx, "SET", name, "secret", "NX", "PX", 1000)
					} else {
						p.Eval(ctx, "redis.call('hincrby', KEYS[1], ARGV[1], 1) return redis.call('pexpire', KEYS[1], 1000)",
							[]string{name}, "0b1c9f5e-7a52-4d0e-9c1d-3f6a8e2b4c70:1")
					}
					if i%8 > 1 {
						p.Del(ctx, name)
					}
				}
				return nil
			})
			return err
		})
	}
	require.NoError(t, workers.Wait())
}

func diskBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil { // a file may be deleted meanwhile
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

func TestDistinctLockNamesLeaveNothingBehind(t *testing.T) {
	cluster := harness.NewCluster(t, 3)
	for _, node := range cluster.Nodes {
		node.Env = []string{"GOGC=20"} // the live heap is known as of the last collection
	}
	cluster.Start()
	const liveHeap = "go_gc_heap_live_bytes"
	heapBefore, diskBefore := scrape(t, cluster.Nodes[0])[liveHeap], diskBytes(cluster.Nodes[0].DataDir)
	require.Positive(t, heapBefore)

	takeLocks(t, database(t, cluster.Leader().Addr, 0))
	loaded := diskBytes(cluster.Nodes[0].DataDir)
	require.Less(t, loaded, int64(256<<20), "the log is not compacted under load")

	for _, node := range cluster.Nodes {
		client := database(t, node.Addr, 0)
		var heap float64
		var disk int64
		harness.Await(t, node.ID+" to be back at its level", func() error {
			// The latest entries stay in memory, and on disk those since the snapshot before last.
			for range 20 {
				do(t, client, []any{"SET", "key", 1}, []any{"DEL", "key"})
			}
			do(t, client, []any{"RAFT", "SNAPSHOT"})
			series := scrape(t, node)
			heap, disk = series[liveHeap], diskBytes(node.DataDir)
			if series["lockserver_keys"] > 0 || heap > heapBefore+heapSlack || disk > diskBefore+diskSlack {
				return fmt.Errorf("%.0f keys; the heap went from %.0f to %.0f, and the disk from %d to %d", series["lockserver_keys"], heapBefore, heap, diskBefore, disk)
			}
			return nil
		})
		t.Logf("%s after %d names: live heap %.1f -> %.1f MiB; disk %d -> %d MiB, and %d after snapshots",
			node.ID, *lockNames, heapBefore/(1<<20), heap/(1<<20), diskBefore>>20, loaded>>20, disk>>20)
	}
}
