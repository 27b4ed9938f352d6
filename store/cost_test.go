package store_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/store"
)

const owner = "6f1c3c0e-52a5-4c5b-9d0e-0d3a1b7c9e21:123"

func acquire(s *store.Store, name string) {
	s.SetField(0, name, owner, "1")
	s.SetDeadline(0, name, s.Time().LeaseMs+30_000)
	s.Grant(0, name, owner, 1, "10.0.0.17:50412 orders", 0)
}

// cycle is Redisson's lock, unlock and removal of the unlock latch.
func cycle(s *store.Store) {
	const name, latch = "order:1234", "redisson_unlock_latch:{order:1234}:0123456789abcdef0123456789abcdef"
	acquire(s, name)
	s.SetField(0, name, owner, "0")
	s.Delete(0, name, store.Released)
	s.SetString(0, latch, "1", s.Time().LeaseMs+16_000)
	s.Delete(0, latch, store.Deleted)
	commit(s)
}

func holdLocks(count int) *store.Store {
	s := store.New()
	for i := range count {
		s.SetTime(store.Time{LeaseMs: int64(i / 100)})
		acquire(s, fmt.Sprintf("lock:order:%09d", i))
		commit(s)
	}
	return s
}

func heapStats() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func heapBytes() float64 { return float64(heapStats().HeapAlloc) }

func TestAHeldLockTakesUnder250BytesAndLeavesNothing(t *testing.T) {
	const locks = 200_000
	before := heapBytes()
	s := holdLocks(locks)
	perLock := (heapBytes() - before) / locks
	assert.Less(t, perLock, 250.0)
	assert.InEpsilon(t, perLock, float64(s.MemoryBytes())/locks, 0.1, "the estimate")
	assert.Less(t, heapStats().HeapObjects, uint64(locks/3), "each object lengthens the collector's marking, which holds up replies")

	s.SetTime(store.Time{LeaseMs: 1e6})
	for s.ExpireDue(1000) > 0 {
		commit(s)
	}
	commit(s)
	assert.Zero(t, s.MemoryBytes())
	assert.Less(t, (heapBytes()-before)/locks, 30.0, "only the journals and buffers stay")
	runtime.KeepAlive(s)
}

func TestTheLockCycleAllocatesOnlyWhatItStores(t *testing.T) {
	s := holdLocks(100)
	// The lock's name, record, field list, field name and grant; the latch's name and record.
	assert.LessOrEqual(t, testing.AllocsPerRun(1000, func() { cycle(s) }), 7.0)
}

func TestDeletedKeysDoNotStayOnTheHeap(t *testing.T) {
	before := heapBytes()
	s := store.New()
	large := strings.Repeat("x", 8<<20)
	s.SetString(0, "value", large, store.NoDeadline)
	s.SetString(0, large, "name", store.NoDeadline)
	commit(s)
	s.Committed()
	s.Delete(0, large, store.Deleted)
	s.Delete(0, "value", store.Deleted)
	commit(s)
	commit(s)
	assert.Less(t, heapBytes()-before, 1e6)
	runtime.KeepAlive(s)
}

func BenchmarkLockCycle(b *testing.B) {
	for _, held := range []int{64, 1_000_000} {
		b.Run(strconv.Itoa(held), func(b *testing.B) {
			s := holdLocks(held)
			b.ReportAllocs()
			for b.Loop() {
				cycle(s)
			}
		})
	}
}

func BenchmarkRestoreAMillionLocks(b *testing.B) {
	var file bytes.Buffer
	require.NoError(b, raftfsm.WriteSnapshot(&file, holdLocks(1_000_000), raftfsm.Position{}))
	before := heapBytes()
	var s *store.Store
	for b.Loop() {
		var err error
		s, _, err = raftfsm.ReadSnapshot(bytes.NewReader(file.Bytes()))
		require.NoError(b, err)
	}
	b.ReportMetric((heapBytes()-before)/float64(s.UserKeys()), "heap-B/lock")
	b.ReportMetric(float64(file.Len())/float64(s.UserKeys()), "file-B/lock")
}

func BenchmarkCollections(b *testing.B) {
	for _, size := range []int{100, 1_000_000} {
		s := store.New()
		for i := range size {
			s.SetField(0, "hash", strconv.Itoa(i), "v")
			s.Push(0, "list", "v", false)
			s.SetScore(0, "zset", strconv.Itoa(i), float64(i))
			commit(s)
		}
		for name, operation := range map[string]func(i int){
			"HSET":       func(i int) { s.SetField(0, "hash", strconv.Itoa(i), "w") },
			"LSET":       func(i int) { s.SetElement(0, "list", i, "w") },
			"LPUSH+RPOP": func(int) { s.Push(0, "list", "v", true); s.Pop(0, "list", false) },
			"ZRANK":      func(i int) { s.Lookup(0, "zset").Rank(strconv.Itoa(i)) },
		} {
			b.Run(name+"/"+strconv.Itoa(size), func(b *testing.B) {
				for i := 0; b.Loop(); i += 7919 {
					operation(i % size)
					commit(s)
				}
			})
		}
	}
}
