package store_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

const (
	testSpaces = 2
	testKeys   = 6
)

// A workload makes the same random writes to a store and its model, and compares their answers.
type workload struct {
	*rand.Rand
	t     *testing.T
	store *store.Store
	model model
}

func newWorkload(t *testing.T, seed uint64) *workload {
	t.Helper()
	w := &workload{Rand: rand.New(rand.NewPCG(seed, 1)), t: t, store: store.New(), model: model{}}
	if seed%4 != 0 {
		w.store.PackEagerly(int64(seed%4-1) * 3)
	}
	return w
}

func (w *workload) place() place {
	return place{store.Space(w.IntN(testSpaces)), "key" + strconv.Itoa(w.IntN(testKeys))}
}

func (w *workload) word(among int) string {
	return strings.TrimPrefix(strconv.Itoa(w.IntN(among)), "0")
}

func (w *workload) deadline() int64 {
	if w.IntN(2) == 0 {
		return store.NoDeadline
	}
	return w.store.Time().LeaseMs + w.Int64N(60)
}

func (w *workload) tick() {
	w.store.SetTime(store.Time{LeaseMs: w.store.Time().LeaseMs + w.Int64N(3), WallOffsetMs: 1e12 + w.Int64N(2)})
}

func (w *workload) write() {
	w.model = w.model.live(w.store.Time().LeaseMs)
	at := w.place()
	kind := w.model[at].kind
	require.Equal(w.t, kind, w.store.Peek(at.space, at.key).Kind())
	if w.IntN(5) == 0 {
		w.writeKey(at)
		return
	}
	if kind == store.None {
		kind = store.Kind(1 + w.IntN(5))
	}
	// A burst takes a collection past the size of a slice, or of a tree's node.
	writes, among := 1, 6
	if kind != store.String && w.IntN(40) == 0 {
		writes, among = 260, 900
	}
	for range writes {
		w.model.edit(at, kind, func(v *modelValue) {
			map[store.Kind]func(place, *modelValue, int){
				store.String: w.writeString, store.Hash: w.writeHash, store.Set: w.writeSet,
				store.List: w.writeList, store.SortedSet: w.writeSortedSet,
			}[kind](at, v, among)
		})
	}
}

func (w *workload) writeKey(at place) {
	s, to := w.store, w.place()
	v, exists := w.model[at]
	switch n := w.IntN(40); {
	case n < 8:
		require.Equal(w.t, exists, s.Delete(at.space, at.key, store.Cause(1+w.IntN(7))))
		delete(w.model, at)
	case n < 16:
		v.deadline = w.deadline()
		require.Equal(w.t, exists, s.SetDeadline(at.space, at.key, v.deadline))
		to = at
		fallthrough
	case n < 26:
		if n >= 16 && n%2 == 0 {
			require.Equal(w.t, exists, s.Rename(at.space, at.key, to.space, to.key))
			delete(w.model, at)
		} else if n >= 16 {
			require.Equal(w.t, exists, s.Copy(at.space, at.key, to.space, to.key))
		}
		if exists {
			w.model[to] = v
		}
	case n < 29:
		w.model[at] = modelValue{kind: store.String, deadline: store.NoDeadline, text: "over"}
		s.SetString(at.space, at.key, "over", store.NoDeadline)
	case n < 32:
		s.ExpireDue(w.IntN(3))
	case n < 34:
		s.Publish(store.Channels, at.key, w.word(9))
		s.AdvanceRevision(w.Uint64N(9))
	case n < 36:
		s.SetLabel(at.space, at.key, store.Label(w.IntN(3)))
	case n < 39:
		s.Swap(0, 1)
		swapped := model{}
		for at, v := range w.model {
			swapped[place{1 - at.space, at.key}] = v
		}
		w.model = swapped
	case w.IntN(3) == 0:
		s.FlushAll()
		clear(w.model)
	default:
		s.Flush(at.space)
		maps.DeleteFunc(w.model, func(p place, _ modelValue) bool { return p.space == at.space })
	}
}

func (w *workload) writeString(at place, v *modelValue, among int) {
	s, text := w.store, w.word(among)
	switch w.IntN(4) {
	case 0:
		v.text += text
		require.Len(w.t, v.text, s.Append(at.space, at.key, text))
	case 1:
		offset := w.IntN(len(v.text) + 3)
		padded := v.text + strings.Repeat("\x00", max(0, offset+len(text)-len(v.text)))
		v.text = padded[:offset] + text + padded[offset+len(text):]
		require.Len(w.t, v.text, s.SetRange(at.space, at.key, offset, text))
	case 2:
		v.text = text
		s.SetString(at.space, at.key, text, store.KeepDeadline)
	default:
		v.text, v.deadline = text, w.deadline()
		s.SetString(at.space, at.key, text, v.deadline)
		s.Grant(at.space, at.key, "", 1, "client"+w.word(3), w.Int64N(5))
	}
}

func (w *workload) writeHash(at place, v *modelValue, among int) {
	p := pair{name: w.word(among), value: w.word(99)}
	if w.IntN(4) == 0 {
		require.Equal(w.t, v.remove(p.name), w.store.DeleteField(at.space, at.key, p.name))
		return
	}
	require.Equal(w.t, v.put(p), w.store.SetField(at.space, at.key, p.name, p.value))
	if w.IntN(among) < 3 {
		w.store.Grant(at.space, at.key, p.name, 2, "client"+w.word(3), 0)
	}
}

func (w *workload) writeSet(at place, v *modelValue, among int) {
	if name := w.word(among); w.IntN(4) == 0 {
		require.Equal(w.t, v.remove(name), w.store.RemoveMember(at.space, at.key, name))
	} else {
		require.Equal(w.t, v.put(pair{name: name}), w.store.AddMember(at.space, at.key, name))
	}
}

// span picks a run of elements: mostly a short one, but any outside a burst.
func (w *workload) span(length, among int) (start, count int) {
	start = w.IntN(length)
	if among > 10 {
		return start, w.IntN(min(3, length-start+1))
	}
	return start, w.IntN(length - start + 1)
}

func (w *workload) writeList(at place, v *modelValue, among int) {
	s, p, head := w.store, pair{value: w.word(among)}, w.IntN(2) == 0
	switch n, length := w.IntN(12), len(v.pairs); {
	case n < 3 || length == 0:
		v.pairs = slices.Insert(v.pairs, map[bool]int{false: length}[head], p)
		require.Equal(w.t, length+1, s.Push(at.space, at.key, p.value, head))
	case n < 8:
		index := min(length, []int{w.IntN(length + 1), 5, 5}[w.IntN(3)]) // one place often, to use up its gap
		v.pairs = slices.Insert(v.pairs, index, p)
		s.InsertElement(at.space, at.key, index, p.value)
	case n == 8:
		index := map[bool]int{false: length - 1}[head]
		value, _ := s.Pop(at.space, at.key, head)
		require.Equal(w.t, v.pairs[index].value, value)
		v.pairs = slices.Delete(v.pairs, index, index+1)
	case n == 9:
		index := w.IntN(length)
		v.pairs[index] = p
		s.SetElement(at.space, at.key, index, p.value)
	case n == 10:
		start, count := w.span(length, among)
		v.pairs = slices.Delete(v.pairs, start, start+count)
		s.RemoveElements(at.space, at.key, start, count)
	default:
		count := w.IntN(5) - 2
		removeEqual(v, p, count)
		require.Equal(w.t, length-len(v.pairs), s.RemoveValue(at.space, at.key, p.value, int64(count)))
	}
}

func removeEqual(v *modelValue, p pair, count int) {
	if count < 0 {
		slices.Reverse(v.pairs)
		removeEqual(v, p, -count)
		slices.Reverse(v.pairs)
		return
	}
	for removed := 0; (count == 0 || removed < count) && slices.Contains(v.pairs, p); removed++ {
		i := slices.Index(v.pairs, p)
		v.pairs = slices.Delete(v.pairs, i, i+1)
	}
}

func (w *workload) writeSortedSet(at place, v *modelValue, among int) {
	s, p := w.store, pair{name: w.word(among), score: float64(w.IntN(9)-4) / 2}
	switch n := w.IntN(10); {
	case n < 7 || len(v.pairs) == 0:
		require.Equal(w.t, v.put(p), s.SetScore(at.space, at.key, p.name, p.score))
	case n < 9:
		read := s.Lookup(at.space, at.key)
		rank, ok := read.Rank(p.name)
		require.Equal(w.t, max(0, v.index(p.name)), rank)
		above := slices.IndexFunc(append(slices.Clone(v.pairs), pair{score: 9}), func(q pair) bool { return q.score > p.score })
		require.Equal(w.t, above, read.CountScoresBelow(p.score, true))
		require.Equal(w.t, v.remove(p.name), ok)
		require.Equal(w.t, ok, s.RemoveScore(at.space, at.key, p.name))
	default:
		start, count := w.span(len(v.pairs), among)
		v.pairs = slices.Delete(v.pairs, start, start+count)
		s.RemoveRanks(at.space, at.key, start, count)
	}
}
