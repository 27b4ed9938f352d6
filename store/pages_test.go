package store

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const longestEntry = 1000

type pagedKey struct {
	hash uint64
	name string
}

// pagedModel has the content of each key's entry. That of a boxed one is its record's text.
type pagedModel map[pagedKey]string

func contentOf(e entry) string {
	if e.record != nil {
		return e.record.text
	}
	return string(e.packed)
}

func requirePagesMatch(t *testing.T, want pagedModel, p *pages, from uint64) {
	t.Helper()
	keys := slices.SortedFunc(maps.Keys(want), func(a, b pagedKey) int {
		return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.name, b.name))
	})
	keys = slices.DeleteFunc(keys, func(k pagedKey) bool { return k.hash < from })
	for e := range p.from(from) {
		require.NotEmpty(t, keys)
		if key := keys[0]; e.hash != key.hash || e.key() != key.name || contentOf(e) != want[key] {
			require.Failf(t, "wrong entry", "%d %q in the place of %v", e.hash, e.key(), key)
		}
		keys = keys[1:]
	}
	require.Empty(t, keys)
	require.LessOrEqual(t, p.bounds.Len(), 1+len(want)/(pageBytes/sparse/longestEntry))
}

func TestPagesAreAnOrderedSetWhoseCopiesStayApart(t *testing.T) {
	for _, hashes := range []uint64{1, 7, 1 << 53} { // with few, names that share one fill many pages
		random := rand.New(rand.NewPCG(hashes, 1))
		live, want := newPages(), pagedModel{}
		copied, wantCopied := newPages(), pagedModel{}
		for step := range 40_000 {
			name := strconv.Itoa(random.IntN(1500))
			key := pagedKey{hashName(name) % hashes, name}
			content, exists := want[key]
			e, found := live.get(key.hash, name)
			if found != exists || contentOf(e) != content {
				require.Failf(t, "wrong lookup", "%v at step %d", key, step)
			}
			if growing := step/10_000%2 == 0; growing == (random.IntN(50) > 0) {
				e = randomEntry(random, key)
				require.Equal(t, exists, live.put(name, e))
				want[key] = contentOf(e)
			} else if exists {
				live.remove(key.hash, name)
				delete(want, key)
			}
			if step%1000 == 0 {
				requirePagesMatch(t, want, &live, random.Uint64N(hashes))
				requirePagesMatch(t, wantCopied, &copied, 0)
				copied, wantCopied = live.fork(), maps.Clone(want)
				if random.IntN(2) == 0 {
					live, copied = copied, live
				}
			}
		}
	}
}

func randomEntry(random *rand.Rand, key pagedKey) entry {
	text := strconv.Itoa(random.Int())
	if random.IntN(4) == 0 {
		return entry{hash: key.hash, boxed: boxed{key.name, &record{text: text}}}
	}
	var packed bytes.Buffer
	Sink{&packed}.String(key.name)
	packed.WriteString(text)
	if key.name < "3" || random.IntN(20) == 0 { // pages fill by count and by bytes
		packed.WriteString(strings.Repeat("x", min(random.IntN(2*longestEntry), longestEntry-packed.Len())))
	}
	return entry{hash: key.hash, packed: packed.Bytes()}
}
