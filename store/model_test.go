package store_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

// The model is the store as one would write it with no care for speed.

type place struct {
	space store.Space
	key   string
}

type pair struct {
	name, value string
	score       float64
}

type modelValue struct {
	kind     store.Kind
	deadline int64
	text     string
	pairs    []pair // in insertion order, list order or score order
}

// A model's values are never changed in place, so a shallow copy is a checkpoint.
type model map[place]modelValue

func (m model) live(now int64) model {
	live := maps.Clone(m)
	maps.DeleteFunc(live, func(_ place, v modelValue) bool { return now > v.deadline })
	return live
}

func (m model) edit(at place, kind store.Kind, change func(v *modelValue)) {
	v, ok := m[at]
	if !ok {
		v = modelValue{kind: kind, deadline: store.NoDeadline}
	}
	v.pairs = slices.Clone(v.pairs)
	change(&v)
	if kind == store.SortedSet {
		slices.SortFunc(v.pairs, func(a, b pair) int { return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.name, b.name)) })
	}
	m[at] = v
	if kind != store.String && len(v.pairs) == 0 {
		delete(m, at)
	}
}

func (v modelValue) index(name string) int {
	return slices.IndexFunc(v.pairs, func(p pair) bool { return p.name == name })
}

func (v *modelValue) put(p pair) (added bool) {
	if i := v.index(p.name); i >= 0 {
		v.pairs[i] = p
		return false
	}
	v.pairs = append(v.pairs, p)
	return true
}

func (v *modelValue) remove(name string) bool {
	i := v.index(name)
	if i >= 0 {
		v.pairs = slices.Delete(v.pairs, i, i+1)
	}
	return i >= 0
}

func modelOf(v store.Value) modelValue {
	got := modelValue{kind: v.Kind(), deadline: v.Deadline(), text: v.Text()}
	switch v.Kind() {
	case store.Hash, store.Set:
		for name, value := range v.Fields() {
			got.pairs = append(got.pairs, pair{name: name, value: value})
		}
	case store.List:
		for _, value := range v.Elements(0, false) {
			got.pairs = append(got.pairs, pair{value: value})
		}
	case store.SortedSet:
		for name, score := range v.Ranks(0, v.Len(), false) {
			got.pairs = append(got.pairs, pair{name: name, score: score})
		}
	default:
	}
	return got
}

// requireMatches compares the live keys. Only the order of fields may differ.
func requireMatches(t *testing.T, m model, s *store.Store) {
	t.Helper()
	want, keys := m.live(s.Time().LeaseMs), 0
	for space := range store.Space(testSpaces) {
		for key, v := range s.Keys(space) {
			keys++
			got, expected := modelOf(v), want[place{space, key}]
			if got.kind == store.Hash || got.kind == store.Set {
				byName := func(a, b pair) int { return cmp.Compare(a.name, b.name) }
				slices.SortFunc(got.pairs, byName)
				expected.pairs = slices.SortedFunc(slices.Values(expected.pairs), byName)
			}
			if got.kind != expected.kind || got.deadline != expected.deadline || got.text != expected.text || !slices.Equal(got.pairs, expected.pairs) {
				require.Equal(t, expected, got, "key %q in space %d", key, space)
			}
		}
	}
	require.Len(t, want, keys)
}
