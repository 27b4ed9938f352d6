package store_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

func commit(s *store.Store) {
	s.Seal()
	s.Commit()
}

func TestAKeyLivesThroughItsDeadlineAndExpiresAsAChange(t *testing.T) {
	s := store.New()
	s.SetString(0, "k", "v", 100)
	s.SetTime(store.Time{LeaseMs: 100})
	assert.Zero(t, s.ExpireDue(10))
	assert.True(t, s.Lookup(0, "k").Exists())

	s.SetTime(store.Time{LeaseMs: 101})
	mark := s.Mark()
	assert.False(t, s.Peek(0, "k").Exists())
	assert.Empty(t, s.Since(mark))
	assert.False(t, s.Lookup(0, "k").Exists())
	assert.Equal(t, []store.Change{{Op: store.OpDelete, Key: "k", Cause: store.Expired, At: s.Time()}}, s.Since(mark))
}

func TestExpireDueKeepsToItsLimit(t *testing.T) {
	s := store.New()
	for i := range 10 {
		s.SetString(store.Space(i%2), strconv.Itoa(i), "v", int64(i))
	}
	s.SetTime(store.Time{LeaseMs: 7})
	assert.Equal(t, []int{5, 2, 0}, []int{s.ExpireDue(5), s.ExpireDue(5), s.ExpireDue(5)})
	assert.Equal(t, 3, s.UserKeys())
}

func TestManyKeysExpireInTheOrderOfTheirLatestDeadlines(t *testing.T) {
	const keys = 10_000
	s, random := store.New(), rand.New(rand.NewPCG(1, 1))
	deadlines := map[string]int64{}
	for range 4 * keys {
		key, deadline := strconv.Itoa(random.IntN(keys)), random.Int64N(500)
		switch _, exists := deadlines[key]; {
		case !exists:
			s.SetString(0, key, key, deadline)
		case random.IntN(4) == 0:
			s.Append(0, key, "+")
			continue
		default:
			s.SetDeadline(0, key, deadline)
		}
		deadlines[key] = deadline
	}
	commit(s)
	for _, s := range []*store.Store{throughSnapshot(t, s), s} {
		s.SetTime(store.Time{LeaseMs: 250})
		s.ExpireDue(keys)
		var order []int64
		for _, c := range s.Seal() {
			order = append(order, deadlines[c.Key])
		}
		want := slices.DeleteFunc(slices.Sorted(maps.Values(deadlines)), func(deadline int64) bool { return deadline >= 250 })
		assert.Equal(t, want, order)
		assert.Equal(t, len(deadlines)-len(want), s.Expiring(0))
	}
}

const twinA, twinB = "twin one\x0d\xb1\x61\x19\x5a\xcb\x5c\x0c", "twin two\x86\xa5\xfa\x50\xd5\x2d\xcc\x81"

func TestAKeyExpiresThoughItsUndoneTwinHadTheSameRevision(t *testing.T) {
	require.Equal(t, xxhash.Sum64String(twinA), xxhash.Sum64String(twinB))
	s := store.New()
	mark := s.Mark()
	s.SetString(0, twinA, "v", 10)
	s.RandomKey(0)
	s.SetString(0, twinB, "v", 10)
	s.Rollback(mark)
	s.SetString(0, twinB, "v", 10)
	s.SetTime(store.Time{LeaseMs: 11})
	assert.Equal(t, 1, s.ExpireDue(10))
}

func TestAHolderWithAHugeNameIsKeptWhole(t *testing.T) {
	s, client := store.New(), strings.Repeat("c", 70_000)
	s.PackEagerly(0)
	s.SetString(0, "lock", "owner", store.NoDeadline)
	s.Grant(0, "lock", "", 1, client, 0)
	assert.Equal(t, client, slices.Collect(s.Lookup(0, "lock").Holders())[0].Client)
}

func TestExpireDueStopsShortOfFillingAnEntry(t *testing.T) {
	s := store.New()
	for i := range 10 {
		s.SetString(0, strings.Repeat(strconv.Itoa(i), 600_000), "v", -1)
	}
	assert.Equal(t, 2, s.ExpireDue(10))
}

func TestWatchOfAnAbsentKey(t *testing.T) {
	s := store.New()
	s.SetString(0, "other", "v", store.NoDeadline)
	s.Delete(0, "other", store.Deleted)
	assert.False(t, s.ChangedSince(0, "k", 0))

	mark := s.Mark()
	s.SetString(0, "k", "v", store.NoDeadline)
	s.Delete(0, "k", store.Deleted)
	assert.True(t, s.ChangedSince(0, "k", mark.Revision()))
	assert.False(t, s.ChangedSince(1, "k", mark.Revision()))
	s.Rollback(mark)
	assert.False(t, s.ChangedSince(0, "k", 0))
}

func TestTokensRiseOnlyWhenAnOwnerAppears(t *testing.T) {
	s := store.New()
	var last uint64
	expect := func(rises bool, space store.Space, key, owner string) {
		t.Helper()
		token, ok := s.Peek(space, key).Token(owner)
		require.True(t, ok)
		require.Equal(t, rises, token > last)
		require.GreaterOrEqual(t, token, last)
		last = token
	}
	s.SetField(0, "h", "a", "1")
	expect(true, 0, "h", "a")
	s.SetField(0, "h", "a", "2")
	s.SetDeadline(0, "h", 50)
	s.SetField(0, "h", "b", "1")
	expect(false, 0, "h", "a")
	expect(true, 0, "h", "b")
	s.Rename(0, "h", 0, "renamed")
	expect(true, 0, "renamed", "a")
	s.Swap(0, 1)
	expect(true, 1, "renamed", "a")

	s.SetString(0, "s", "a", 50)
	expect(true, 0, "s", "a")
	s.SetString(0, "s", "a", 90)
	expect(false, 0, "s", "a")
	s.Append(0, "s", "b")
	expect(true, 0, "s", "ab")
	_, ok := s.Peek(0, "s").Token("a")
	assert.False(t, ok)
}

func TestSmallHashesKeepInsertionOrderThroughARollback(t *testing.T) {
	s := store.New()
	var want []string
	for i := range 128 {
		want = append(want, strconv.Itoa(500-i))
		s.SetField(0, "h", want[i], "v")
	}
	mark := s.Mark()
	s.DeleteField(0, "h", want[3])
	s.SetField(0, "h", "one", "v")
	s.SetField(0, "h", "too many", "v")
	s.Rollback(mark)
	assert.Equal(t, want, slices.Collect(s.Peek(0, "h").Members()))
}

func TestScansVisitEachLastingNameOnce(t *testing.T) {
	s := store.New()
	put := func(name string) {
		s.SetString(1, name, "v", store.NoDeadline)
		s.SetField(0, "hash", name, "v")
		s.SetScore(0, "zset", name, 1)
	}
	for i := range 500 {
		put("lasting" + strconv.Itoa(i))
	}
	for name, scan := range map[string]func(uint64, func(string)) uint64{
		"keys": func(cursor uint64, see func(string)) uint64 {
			return s.Scan(1, cursor, 7, func(key string, _ store.Value) { see(key) })
		},
		"hash": func(cursor uint64, see func(string)) uint64 {
			return s.Peek(0, "hash").ScanFields(cursor, 7, func(name, _ string) { see(name) })
		},
		"zset": func(cursor uint64, see func(string)) uint64 {
			return s.Peek(0, "zset").ScanScores(cursor, 7, func(name string, _ float64) { see(name) })
		},
	} {
		seen, calls := map[string]int{}, 0
		for cursor := uint64(0); cursor != 0 || calls == 0; calls++ {
			cursor = scan(cursor, func(name string) { seen[name]++ })
			require.Less(t, cursor, uint64(1)<<53)
			put(name + strconv.Itoa(calls))
		}
		maps.DeleteFunc(seen, func(name string, times int) bool { return times != 1 || !strings.HasPrefix(name, "lasting") })
		assert.Len(t, seen, 500, name)
		assert.Greater(t, calls, 70, name)
	}
}

func TestRangesOfListsAndSortedSets(t *testing.T) {
	s := store.New()
	for _, name := range []string{"a", "b", "c", "d"} {
		s.SetScore(0, "z", name, 0)
		s.Push(0, "l", name, false)
	}
	z := s.Peek(0, "z")
	ranks := func(start, end int, reverse bool) (names string) {
		for name := range z.Ranks(start, end, reverse) {
			names += name
		}
		return names
	}
	assert.Equal(t, []string{"bc", "cb", "abcd", ""}, []string{ranks(1, 3, false), ranks(1, 3, true), ranks(-1, 9, false), ranks(3, 1, true)})
	assert.Equal(t, []int{1, 2, 2, 0, 4}, []int{
		z.CountMembersBelow("b", false), z.CountMembersBelow("b", true), z.CountMembersBelow("bb", false),
		z.CountScoresBelow(0, false), z.CountScoresBelow(0, true),
	})
	assert.Equal(t, map[int]string{2: "c", 1: "b", 0: "a"}, maps.Collect(s.Peek(0, "l").Elements(2, true)))
	assert.Empty(t, maps.Collect(s.Peek(0, "l").Elements(4, false)))
	assert.Zero(t, s.Peek(0, "absent").CountScoresBelow(1, true))
}

func TestRandomKeyFindsEachLiveKeyAndNoOther(t *testing.T) {
	s := store.New()
	s.SetString(0, "a", "v", store.NoDeadline)
	s.SetString(0, "b", "v", store.NoDeadline)
	s.SetString(0, "due", "v", -5)
	seen := map[string]bool{}
	for range 200 {
		key, ok := s.RandomKey(0)
		seen[key] = ok
	}
	assert.Equal(t, map[string]bool{"a": true, "b": true}, seen)
}

func TestBulkWritesAreOneSmallChange(t *testing.T) {
	s := store.New()
	for i := range 2000 {
		s.Push(0, "list", "element", false)
		s.SetScore(0, "zset", strconv.Itoa(i), 1)
		s.Append(0, "text", "0123456789")
	}
	for name, write := range map[string]func(){
		"rename":       func() { s.Rename(0, "list", 1, "other") },
		"copy":         func() { s.Copy(0, "zset", 0, "other") },
		"swap":         func() { s.Swap(0, 1) },
		"flush":        s.FlushAll,
		"append":       func() { s.Append(0, "text", "x") },
		"set range":    func() { s.SetRange(0, "text", 7, "x") },
		"list range":   func() { s.RemoveElements(0, "list", 5, 1500) },
		"list value":   func() { s.RemoveValue(0, "list", "element", -1500) },
		"range of set": func() { s.RemoveRanks(0, "zset", 5, 1500) },
	} {
		mark := s.Mark()
		write()
		assert.Len(t, s.Since(mark), 1, name)
		assert.Less(t, s.BytesSince(mark), 40, name)
		s.Rollback(mark)
	}
}

func TestAWriteOfTheWrongKindPanicsAndChangesNothing(t *testing.T) {
	s := store.New()
	s.SetString(0, "k", "v", store.NoDeadline)
	before := s.Digest()
	assert.Panics(t, func() { s.Push(0, "k", "v", true) })
	assert.Panics(t, func() { s.InsertElement(0, "absent", 1, "v") })
	assert.Equal(t, before, s.Digest())
}

func TestApplyRefusesToBuildOnUncommittedChanges(t *testing.T) {
	s := store.New()
	s.SetString(0, "k", "v", store.NoDeadline)
	change := s.Seal()[0]
	require.ErrorContains(t, s.Apply(change), "uncommitted")
	s.Abandon()
	require.NoError(t, s.Apply(change))
	assert.Equal(t, "v", s.Peek(0, "k").Text())
}

func TestJournalsAreBoundedAndApart(t *testing.T) {
	s := store.New()
	reported := 0
	s.SetHooks(store.Hooks{Committed: func(*store.Event) { reported++ }})
	cycle := func(key string, cause store.Cause) {
		s.SetString(0, key, "secret", store.NoDeadline)
		s.Grant(0, key, "", 1, "client", 0)
		s.Delete(0, key, cause)
	}
	cycle(strings.Repeat("n", 1000), store.Expired)
	assert.Zero(t, reported, "before the commit")
	for i := range store.Routine.Capacity() {
		cycle(strconv.Itoa(i), store.Released)
		commit(s)
	}
	assert.Equal(t, 2+2*store.Routine.Capacity(), reported)
	cycle("uncommitted", store.Released)

	routine := slices.Collect(s.Events(store.Routine))
	assert.Len(t, routine, store.Routine.Capacity())
	assert.Equal(t, "uncommitted", routine[0].Key)
	assert.True(t, slices.IsSortedFunc(routine, func(a, b *store.Event) int { return int(b.Revision) - int(a.Revision) }))
	assert.Equal(t, []*store.Event{{
		Revision: 3, Token: 1, LeasedMs: store.NoDeadline, Key: strings.Repeat("n", store.EventTextBytes), Client: "client",
		Fingerprint: store.Fingerprint("secret"), Label: 1, Cause: store.Expired,
	}}, slices.Collect(throughSnapshot(t, s).Events(store.Abnormal)))
}
