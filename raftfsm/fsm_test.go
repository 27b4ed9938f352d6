package raftfsm

import (
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

type replica struct {
	*FSM
	t        testing.TB
	outcomes []Outcome
	fences   []Fence
	err      error
}

func newReplica(t testing.TB) *replica {
	r := &replica{t: t}
	r.FSM = New(store.New(), r)
	r.Apply(&raft.Log{Index: 1, Term: 2, Data: EncodeOpening("n1", 9)})
	return r
}

func (*replica) Opened(Position, uint64) {}
func (*replica) Restored(Position)       {}
func (r *replica) Failed(err error)      { r.err = err }

func (r *replica) Committed(_ Position, e *Entry) {
	r.outcomes, r.fences = append(r.outcomes, e.Outcomes...), append(r.fences, e.Fences...)
}

func (r *replica) set(key string, entry Entry) []byte {
	r.store.SetString(0, key, "v", store.NoDeadline)
	return r.Propose(&entry)
}

func (r *replica) has(key string) bool {
	committed, _ := r.FSM.Committed()
	return committed.Peek(0, key).Exists()
}

func sampleEntry() Entry {
	return Entry{
		Epoch: 1, Sequence: 1, StampMs: 70,
		Outcomes: []Outcome{{1 << 63, 4, []byte("+OK")}, {1 << 63, 5, nil}, {3, 1, []byte(":1")}},
		Fences:   []Fence{{3, 2}},
	}
}

func TestAFollowerLearnsAllThatTheLeaderSealed(t *testing.T) {
	leader, follower := newReplica(t), newReplica(t)
	log := &raft.Log{Index: 2, Term: 2, Data: leader.set("k", sampleEntry())}
	require.False(t, leader.has("k"))
	for _, r := range []*replica{leader, follower} {
		r.Apply(log)
		require.True(t, r.has("k"))
		require.Equal(t, sampleEntry().Outcomes, r.outcomes)
		require.Equal(t, sampleEntry().Fences, r.fences)
		require.EqualValues(t, 70, r.StampMs())
	}
}

func TestBatchesThatTheLogDoesNotLeadToAreIgnored(t *testing.T) {
	for name, c := range map[string]struct{ epoch, sequence, term uint64 }{
		"another epoch": {7, 1, 2}, "another term": {1, 1, 3}, "a gap": {1, 2, 2}, "a repeat": {1, 0, 2},
	} {
		follower := newReplica(t)
		follower.Apply(&raft.Log{Index: 2, Term: c.term, Data: newReplica(t).set("k", Entry{Epoch: c.epoch, Sequence: c.sequence})})
		require.False(t, follower.has("k"), name)
		require.NoError(t, follower.err, name)
	}
}

func TestAnAbandonedEntryCanStillCommit(t *testing.T) {
	leader := newReplica(t)
	data := leader.set("sealed", sampleEntry())
	leader.store.SetString(0, "open", "v", store.NoDeadline)
	leader.Abandon()
	leader.Apply(&raft.Log{Index: 2, Term: 2, Data: data})
	require.True(t, leader.has("sealed"))
	require.False(t, leader.store.Peek(0, "open").Exists())
}

func TestANewEpochUndoesWhatWasProposed(t *testing.T) {
	leader := newReplica(t)
	leader.set("k", sampleEntry())
	leader.Apply(&raft.Log{Index: 2, Term: 3, Data: EncodeOpening("n2", 1)})
	require.False(t, leader.store.Peek(0, "k").Exists())
}

func TestANewerEntryStopsTheFSM(t *testing.T) {
	r := newReplica(t)
	r.Apply(&raft.Log{Index: 2, Term: 2, Data: []byte{FormatVersion + 1, kindBatch}})
	require.ErrorContains(t, r.err, "run a newer release")
	_, err := r.Snapshot()
	require.Error(t, err)
}

func FuzzEntry(f *testing.F) {
	data := newReplica(f).set("k", sampleEntry())
	for size := range len(data) + 1 {
		f.Add(data[:size])
	}
	f.Add(EncodeOpening("n2", 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := newReplica(t)
		r.Apply(&raft.Log{Index: 2, Term: 2, Data: data})
		require.False(t, r.err != nil && r.AppliedIndex() == 2, "an entry is taken or refused, not both")
	})
}
