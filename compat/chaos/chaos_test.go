package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	long       = flag.Bool("long", false, "run rounds from a random seed until -faults are dealt")
	faultCount = flag.Int("faults", 1000, "the least number of faults of a long run")
	seed       = flag.Uint64("seed", 0, "run the round with this seed alone, or with -long start from it")
)

// shortSeeds have three and five nodes, both kinds of disk and program, and every kind of fault.
var shortSeeds = []uint64{42, 21}

func rounds() (list []round) {
	switch {
	case *long:
		next := *seed
		if next == 0 {
			next = 1 + rand.Uint64N(1e9)
		}
		for faults := 0; faults < *faultCount; next++ {
			list = append(list, newRound(next))
			for _, s := range list[len(list)-1].steps {
				faults += len(s.faults)
			}
		}
	case *seed != 0:
		list = append(list, newRound(*seed))
	default:
		for _, seed := range shortSeeds {
			list = append(list, newRound(seed))
		}
	}
	return list
}

func TestFaults(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	totals := map[string]int{}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(totals)) {
			t.Logf("%8d %s", totals[name], name)
		}
	})
	for _, r := range rounds() {
		t.Run(fmt.Sprint("seed", r.seed), func(t *testing.T) {
			t.Parallel()
			counts := r.play(t)
			mu.Lock()
			defer mu.Unlock()
			for name, count := range counts {
				totals[name] += count
			}
		})
	}
}

func TestASeedGivesOneScheduleAndTheShortRunHasEveryFault(t *testing.T) {
	dealt := map[*faultKind]bool{}
	for _, seed := range shortSeeds {
		first := newRound(seed)
		require.Equal(t, first, newRound(seed))
		for _, s := range first.steps {
			dealt[s.faults[0].kind] = true
		}
	}
	require.Len(t, dealt, len(faultKinds))
}
