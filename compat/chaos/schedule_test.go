package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// holdTime is how long a node keeps a request waiting for a leader.
const holdTime = 2500 * time.Millisecond

// fault names its nodes by rank, as nobody knows beforehand who will lead: 0 is the leader.
type fault struct {
	kind          *faultKind
	target, other int
	luck          uint64
	// lasts is the time until the next fault of the step, or until all of them are healed.
	lasts time.Duration
}

// step is faults that overlap.
type step struct {
	faults []fault
	// settles means that the cluster gets the time to recover before the next step.
	settles bool
}

func (s step) String() string {
	var parts []string
	for _, f := range s.faults {
		parts = append(parts, fmt.Sprintf("%s (ranks %d, %d) %v", f.kind.name, f.target, f.other, f.lasts))
	}
	return strings.Join(parts, " + ")
}

// round is the life of one cluster. Its seed decides the setup and the schedule.
type round struct {
	seed uint64
	setup
	steps []step
}

// newRound goes through all setups in any 32 consecutive seeds.
func newRound(seed uint64) round {
	r := round{seed: seed, setup: setup{size: 3, faultyDisks: seed&2 != 0, embedded: seed&4 != 0, crowded: seed&16 != 0}}
	if seed&1 != 0 {
		r.size = 5
	}
	if seed&8 != 0 {
		r.snapshotEntries = 100
	}
	// Each kind that fits comes once as the first fault of a step, and any may follow it.
	random := rand.New(rand.NewPCG(seed, 0))
	kinds := slices.DeleteFunc(slices.Clone(faultKinds), func(k *faultKind) bool {
		return k.needsDisk && !r.faultyDisks || k.needsClock && !r.embedded
	})
	followers := slices.DeleteFunc(slices.Clone(kinds), func(k *faultKind) bool { return k.changesMembers })
	for _, i := range random.Perm(len(kinds)) {
		s := step{faults: []fault{r.newFault(random, kinds[i])}, settles: random.IntN(4) > 0 || kinds[i].changesMembers}
		for len(s.faults) < 3 && random.IntN(2) == 0 {
			s.faults = append(s.faults, r.newFault(random, followers[random.IntN(len(followers))]))
		}
		r.steps = append(r.steps, s)
	}
	return r
}

func (r round) newFault(random *rand.Rand, kind *faultKind) fault {
	f := fault{kind: kind, luck: random.Uint64()}
	if random.IntN(5) < 2 {
		f.target = 1 + random.IntN(r.size-1)
	}
	f.other = (f.target + 1 + random.IntN(r.size-1)) % r.size
	switch f.lasts = time.Duration(random.IntN(1000)) * time.Millisecond; random.IntN(16) {
	case 0:
		// Long enough for requests to fail, or even for the leader to drop a node's subscriptions.
		f.lasts += holdTime * time.Duration(1+random.IntN(3)/2)
	case 1, 2, 3, 4:
		f.lasts /= 20 // the next fault meets the election
	default:
		f.lasts += 200 * time.Millisecond
	}
	return f
}

// play runs the round, and returns counts of what happened.
func (r round) play(t *testing.T) map[string]int {
	t.Logf("%+v; to run it again: go test ./chaos -run TestFaults -v -seed %d", r.setup, r.seed)
	cluster := startRig(t, r.setup)
	l := startLoad(t, r.seed, addrs(cluster.nodes...))
	var diary strings.Builder
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the load began at %s, and the faults were:\n%s", l.started.Format(time.StampMilli), &diary)
		}
	})

	counts := map[string]int{"rounds": 1}
	for _, s := range r.steps {
		if s.faults[0].kind.changesMembers {
			cluster.settle()
		}
		ranked := cluster.ranked()
		fmt.Fprintf(&diary, "%v: %v, where rank 0 is %s\n", l.now().Round(time.Millisecond), s, ranked[0].ID)
		for _, f := range s.faults {
			l.burst()
			f.kind.deal(blow{cluster, ranked[f.target], ranked[f.other], rand.New(rand.NewPCG(f.luck, 0))})
			time.Sleep(f.lasts)
			counts["faults"]++
			counts["fault: "+f.kind.name]++
		}
		if cluster.heal(); s.settles {
			cluster.settle()
		}
	}
	cluster.settle()
	require.NoError(t, l.finish(addrs(cluster.members...)...))

	counts["snapshots installed"] = cluster.countInLogs("installing a snapshot")
	counts["members added"] = cluster.countInLogs("promoting a member")
	counts["members removed"] = cluster.countInLogs("removing a member")
	maps.Copy(counts, l.tally())
	return counts
}
