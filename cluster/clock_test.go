package cluster

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type fakeTime struct{ monotonic, wall time.Time }

func (f *fakeTime) pass(d time.Duration) { f.monotonic, f.wall = f.monotonic.Add(d), f.wall.Add(d) }

func (f *fakeTime) clock(stampMs int64) *leaseClock {
	return newLeaseClock(stampMs, func() time.Time { return f.monotonic }, func() time.Time { return f.wall })
}

func TestTimeCutOffByTheCapIsDiscarded(t *testing.T) {
	now := new(fakeTime)
	clock := now.clock(5000)
	now.pass(time.Minute)
	require.EqualValues(t, 6000, clock.read().LeaseMs)
	clock.committedMs = 6000
	now.pass(10 * time.Millisecond)
	require.EqualValues(t, 6010, clock.read().LeaseMs)
}

func TestWallStepsMoveTheOffsetAndNotTheLeaseClock(t *testing.T) {
	now := &fakeTime{wall: time.UnixMilli(1_000_000)}
	clock := now.clock(0)
	require.EqualValues(t, 1_000_000, clock.read().WallOffsetMs)
	now.wall = now.wall.Add(2 * time.Millisecond)
	require.EqualValues(t, 1_000_000, clock.read().WallOffsetMs, "jitter")
	now.wall = now.wall.Add(time.Hour)
	reading := clock.read()
	require.EqualValues(t, 4_600_002, reading.WallOffsetMs)
	require.Zero(t, reading.LeaseMs)
}

func TestNoLeaseEndsEarlyWhateverTheLeadersDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	now := new(fakeTime)
	clock := now.clock(0)
	type reading struct {
		at time.Time
		ms int64
	}
	var committed []reading
	for range 2000 {
		now.pass(time.Duration(random.Int64N(1 << random.IntN(32))))
		switch r := (reading{now.monotonic, clock.read().LeaseMs}); random.IntN(6) {
		case 0:
			clock = now.clock(clock.committedMs)
		case 1:
			clock.pause()
		case 2, 3:
			for _, grant := range committed {
				// The longest lease that this reading ends.
				if ended := time.Duration(r.ms-grant.ms-1) * time.Millisecond; ended > r.at.Sub(grant.at) || r.ms < grant.ms {
					t.Fatalf("the clock went from %d to %d ms in %v", grant.ms, r.ms, r.at.Sub(grant.at))
				}
			}
			clock.committedMs, committed = r.ms, append(committed, r)
		}
	}
}
