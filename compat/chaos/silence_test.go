package chaos

import (
	"slices"
	"testing"
	"time"
)

// TestTimesOfASilentLeader prints how long the faults take that need this package's proxy or disk.
func TestTimesOfASilentLeader(t *testing.T) {
	if !*long {
		t.Skip("a measurement, not a check: run it with -long on a quiet machine")
	}
	const trials = 5
	for name, silence := range map[string]func(*rig, *node){
		"partition": func(r *rig, leader *node) { r.isolate(leader) },
		"hung disk": func(_ *rig, leader *node) { leader.disk.Hang() },
	} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t, setup{size: 3, faultyDisks: true})
			var times []time.Duration
			for range trials {
				ranked := r.ranked()
				insist(t, ranked[1].Addr, "INCR", "writes")
				started := time.Now()
				silence(r, ranked[0])
				insist(t, ranked[1].Addr, "INCR", "writes")
				times = append(times, time.Since(started).Round(time.Millisecond))
				r.heal()
				r.settle()
			}
			slices.Sort(times)
			t.Logf("median %v of %d, from %v to %v", times[trials/2], trials, times[0], times[trials-1])
		})
	}
}
