package raftfsm

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

// everyChange returns a store with each kind of value, and changes of each Op that built it.
func everyChange() (*store.Store, []store.Change) {
	s := store.New()
	s.SetTime(store.Time{LeaseMs: 5000, WallOffsetMs: 1.7e12})
	s.SetString(3, "flushed", "v", store.NoDeadline)
	s.Flush(3)
	s.SetString(0, "text", "value", 9000)
	s.SetRange(0, "text", 2, "\x00\xff")
	s.SetLabel(0, "text", 3)
	for _, name := range []string{"a", "b", "c", "", "e"} {
		s.SetField(0, "hash", name, "1")
		s.Grant(0, "hash", name, 1, "client", 7)
		s.AddMember(0, "set", name)
		s.Push(0, "list", name, false)
		s.SetScore(0, "zset", name, math.Inf(-1))
	}
	s.SetTime(store.Time{LeaseMs: 5001, WallOffsetMs: 1.6e12})
	s.DeleteField(0, "hash", "a")
	s.RemoveMember(0, "set", "a")
	s.SetElement(0, "list", 1, "x")
	s.RemoveElements(0, "list", 2, 2)
	s.RemoveValue(0, "list", "a", -1)
	s.RemoveScore(0, "zset", "a")
	s.RemoveRanks(0, "zset", 0, 2)
	s.SetDeadline(0, "hash", 6000)
	s.Copy(0, "zset", 1, "copy")
	s.Rename(1, "copy", 1, "renamed")
	s.Delete(1, "renamed", store.Deleted)
	s.Swap(0, 2)
	s.Publish(store.Channels, "channel", "payload")
	s.AdvanceRevision(1 << 40)
	changes := s.Seal()
	s.Commit()
	return s, changes
}

func TestChangesSurviveTheCodec(t *testing.T) {
	_, changes := everyChange()
	ops := map[store.Op]bool{}
	for _, c := range changes {
		ops[c.Op] = true
	}
	require.Len(t, ops, int(store.OpEnd))

	decoded, err := DecodeChanges(nil, string(AppendChanges(nil, changes)))
	require.NoError(t, err)
	assert.Equal(t, changes, decoded)
}

func TestACutChangeIsRefused(t *testing.T) {
	encoded := string(AppendChanges(nil, []store.Change{{
		Op: store.OpGrant, Space: 1, Key: "key", Field: "field", Value: "value", Number: 1e9, Count: -300, At: store.Time{LeaseMs: 1e6},
	}}))
	for length := 1; length < len(encoded); length++ {
		_, err := DecodeChanges(nil, encoded[:length])
		require.ErrorIs(t, err, errChangeCut)
	}
}

func TestWatchingALockAddsFewLogBytes(t *testing.T) {
	const client = "10.0.0.17:50412"
	cycleBytes := func(watched bool) int {
		s := store.New()
		s.SetField(0, "order:1234", "6f1c3c0e-52a5-4c5b-9d0e-0d3a1b7c9e21:123", "1")
		s.SetDeadline(0, "order:1234", 30_000)
		if watched {
			s.Grant(0, "order:1234", "6f1c3c0e-52a5-4c5b-9d0e-0d3a1b7c9e21:123", 1, client, 0)
		}
		s.Delete(0, "order:1234", store.Released)
		return len(AppendChanges(nil, s.Seal()))
	}
	assert.Equal(t, len(client)+6, cycleBytes(true)-cycleBytes(false))
}

// Whatever decodes must encode to the same changes. Applying them may fail but not
// panic, and must leave a store that a snapshot can carry.
func FuzzDecodeChanges(f *testing.F) {
	_, changes := everyChange()
	f.Add(AppendChanges(nil, changes))
	f.Add([]byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		changes, err := DecodeChanges(nil, string(data))
		if err != nil {
			return
		}
		again, err := DecodeChanges(nil, string(AppendChanges(nil, changes)))
		require.NoError(t, err)
		require.Equal(t, changes, again)

		s := store.New()
		for _, c := range changes {
			if c.Op == store.OpSetRange && c.Number > 1<<16 {
				continue // legal, but a string of up to 512 MiB
			}
			if revision := s.Revision(); s.Apply(c) != nil {
				require.Equal(t, revision, s.Revision())
			}
		}
		restored, _, err := ReadSnapshot(bytes.NewReader(snapshotBytes(t, s)))
		require.NoError(t, err)
		require.Equal(t, s.Digest(), restored.Digest())
		require.Equal(t, s.MemoryBytes(), restored.MemoryBytes())
	})
}
