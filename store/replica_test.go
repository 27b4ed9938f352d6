package store_test

import (
	"bytes"
	"maps"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/raftfsm"
	"github.com/lockserver/lockserver/store"
)

// replicated is a leader under a workload, and a follower that it feeds through the codec.
type replicated struct {
	*workload
	follower          *store.Store
	entry             []byte
	outstanding       bool
	sealed, committed model
}

func (r *replicated) step() {
	switch n := r.IntN(100); {
	case n < 60:
		r.write()
	case n < 70:
		r.tick()
	case n < 78:
		r.rollBack()
	case n < 94 && !r.outstanding:
		r.entry, r.sealed, r.outstanding = raftfsm.AppendChanges(nil, r.store.Seal()), maps.Clone(r.model), true
	case n < 94:
		r.commit()
	case n < 96:
		r.store.Abandon()
		r.model, r.outstanding = maps.Clone(r.committed), false
		r.requireSame(r.store)
	case n < 99:
		r.requireSame(r.store.Committed())
	default:
		r.follower = throughSnapshot(r.t, r.store.Committed())
	}
	if r.IntN(3) == 0 { // it writes the drafts back, so they must also get to last a while
		requireMatches(r.t, r.model, r.store)
	}
}

func (r *replicated) rollBack() {
	mark, before := r.store.Mark(), maps.Clone(r.model)
	revision, memory, bytes := r.store.Revision(), r.store.MemoryBytes(), r.store.OpenBytes()
	for range r.IntN(6) {
		r.write()
		if r.IntN(8) == 0 {
			r.store.Committed() // makes every record shared while its undo is pending
		}
	}
	r.store.Rollback(mark)
	r.model = before
	require.Equal(r.t, revision, r.store.Revision())
	require.Equal(r.t, memory, r.store.MemoryBytes())
	require.Equal(r.t, bytes, r.store.OpenBytes())
}

func (r *replicated) commit() {
	changes, err := raftfsm.DecodeChanges(nil, string(r.entry))
	require.NoError(r.t, err)
	for _, c := range changes {
		require.NoError(r.t, r.follower.Apply(c))
	}
	r.store.Commit()
	r.committed, r.outstanding = r.sealed, false
}

func (r *replicated) requireSame(committed *store.Store) {
	r.follower.SetTime(committed.Time())
	requireMatches(r.t, r.committed, committed)
	require.Equal(r.t, r.follower.Digest(), committed.Digest())
	require.Equal(r.t, r.follower.MemoryBytes(), committed.MemoryBytes())
	for space := range store.Space(testSpaces) {
		require.Equal(r.t, r.follower.Expiring(space), committed.Expiring(space))
		keys, holders := r.follower.Labelled(space)
		gotKeys, gotHolders := committed.Labelled(space)
		require.Equal(r.t, [2]int{keys, holders}, [2]int{gotKeys, gotHolders})
	}
}

func throughSnapshot(t *testing.T, s *store.Store) *store.Store {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, raftfsm.WriteSnapshot(&file, s, raftfsm.Position{}))
	restored, _, err := raftfsm.ReadSnapshot(&file)
	require.NoError(t, err)
	return restored
}

func TestLeaderFollowerSnapshotAndModelAgree(t *testing.T) {
	for seed := range uint64(24) {
		t.Run("seed"+strconv.FormatUint(seed, 10), func(t *testing.T) {
			r := &replicated{workload: newWorkload(t, seed), follower: store.New(), committed: model{}}
			for range 900 {
				r.step()
			}
			r.requireSame(r.store.Committed())

			r.store.Abandon()
			r.store.FlushAll()
			assert.Zero(t, r.store.MemoryBytes())
		})
	}
}

func TestCommittedCopyStaysStillWhileTheOriginalChanges(t *testing.T) {
	w := newWorkload(t, 1)
	var readers sync.WaitGroup
	defer readers.Wait()
	for range 12 {
		for i := range 60 {
			w.write()
			w.tick()
			if i%25 == 0 {
				w.store.Seal()
				w.store.Commit()
			}
		}
		still := w.store.Committed()
		want := still.Digest()
		readers.Go(func() {
			for range 3 {
				assert.Equal(t, want, still.Digest())
			}
			// Writing to the copy must not reach the original either.
			for space := range store.Space(testSpaces) {
				for key := range testKeys {
					still.SetDeadline(space, "key"+strconv.Itoa(key), 1)
				}
			}
		})
		requireMatches(t, w.model, w.store)
	}
}

// WATCH must see every write to a key's content, whatever made it.
func TestChangedSinceMissesNothing(t *testing.T) {
	w := newWorkload(t, 2)
	for range 1500 {
		at := w.place()
		before := modelOf(w.store.Lookup(at.space, at.key))
		revision := w.store.Revision()
		require.False(t, w.store.ChangedSince(at.space, at.key, revision))
		w.write()
		w.tick()
		if !assert.ObjectsAreEqual(before, modelOf(w.store.Peek(at.space, at.key))) {
			require.True(t, w.store.ChangedSince(at.space, at.key, revision))
		}
	}
}
