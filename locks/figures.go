package locks

import (
	"strings"

	"github.com/lockserver/lockserver/store"
)

// BucketsMs are the upper bounds of a Histogram's buckets.
var BucketsMs = [...]int64{1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000, 3_600_000}

// Histogram counts durations.
type Histogram struct {
	// Counts has one for each of BucketsMs, then one for the rest. They are not cumulative.
	Counts [len(BucketsMs) + 1]uint64
	Total  uint64
	SumMs  int64
}

func (h *Histogram) add(ms int64) {
	bucket := 0
	for bucket < len(BucketsMs) && ms > BucketsMs[bucket] {
		bucket++
	}
	h.Counts[bucket]++
	h.Total++
	h.SumMs += ms
}

// boundMs returns the first of BucketsMs that leaves at most one in so many above it.
func (h *Histogram) boundMs(oneIn uint64) (bound int64) {
	above := h.Total
	for i := range BucketsMs {
		if above, bound = above-h.Counts[i], BucketsMs[i]; above <= h.Total/oneIn {
			break
		}
	}
	return bound
}

// Totals count the events that a node has applied since it started.
type Totals struct {
	Grants uint64
	Ends   [len(Causes)]uint64
	Hold   Histogram // of the grants that were released
	Wait   Histogram // of all grants; an estimate
}

func (t *Tracker) committed(e *store.Event) {
	switch e.Cause {
	case store.NoCause:
		t.totals.Grants++
		t.totals.Wait.add(e.WaitedMs)
	case store.Released:
		t.totals.Hold.add(e.At.LeaseMs - e.SinceMs)
	default:
		t.losses.add(e)
	}
	for i, cause := range Causes {
		if e.Cause == cause {
			t.totals.Ends[i]++
		}
	}
}

// LongHoldMs is the age from which a grant is unusually old: ten times what 99 in 100
// releases stayed within, and at least a minute.
func (t *Tracker) LongHoldMs() int64 { return max(60_000, 10*t.totals.Hold.boundMs(100)) }

// Figures are a node's measurements of all locks.
type Figures struct {
	Totals
	Held    int                  // grants that stand, in all databases
	Locks   [store.Databases]int // keys that belong to locks, by database
	Waiters int                  // subscriptions to Redisson's channels; an estimate
}

// maxChannelSample bounds the channels that Figures examines. With more it scales up.
const maxChannelSample = 4000

// Figures reads the present figures, on any node. It does not write to the store.
func (t *Tracker) Figures() Figures {
	f := Figures{Totals: t.totals}
	for space := range store.Space(store.Databases) {
		keys, holders := t.store.Labelled(space)
		f.Locks[space], f.Held = keys, f.Held+holders
	}
	for _, space := range channelSpaces {
		sampled, found := 0, 0
		t.store.Scan(space, 0, maxChannelSample, func(channel string, v store.Value) {
			sampled++
			for _, prefix := range [...]string{lockChannel, readWriteChannel, semaphoreChannel, latchChannel} {
				if strings.HasPrefix(channel, prefix) {
					found += v.Len()
				}
			}
		})
		f.Waiters += found * t.store.Len(space) / max(sampled, 1)
	}
	return f
}
