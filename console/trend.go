package console

import (
	"slices"
	"sync"
	"time"

	"github.com/lockserver/lockserver/locks"
)

const (
	// TrendInterval is how often a node calls Trend.Record.
	TrendInterval = 2 * time.Second
	trendWindow   = 10 * time.Minute
)

// Trend remembers a node's lock totals for ten minutes, so that a page opened after an
// incident shows it. Each node applies every grant, so a change of leader loses nothing.
type Trend struct {
	mu       sync.Mutex
	readings []reading // oldest first
}

type reading struct {
	at time.Time
	locks.Totals
}

// Record adds a reading.
func (t *Trend) Record(now time.Time, totals locks.Totals) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readings = slices.DeleteFunc(t.readings, func(r reading) bool { return now.Sub(r.at) > trendWindow })
	t.readings = append(t.readings, reading{now, totals})
}

// activity is what happened between the first reading and the last.
type activity struct {
	Steps      []step   `json:"steps"`
	BucketsMs  []int64  `json:"buckets-ms"`
	HoldCounts []uint64 `json:"hold-counts"`
	WaitCounts []uint64 `json:"wait-counts"`
}

// step lies between two readings, whose ages it gives.
type step struct {
	FromMs int64  `json:"from-ms"`
	ToMs   int64  `json:"to-ms"`
	Grants uint64 `json:"grants"`
	Losses uint64 `json:"losses"` // ends other than a release
}

func (t *Trend) activity(now time.Time) activity {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := activity{Steps: []step{}, BucketsMs: locks.BucketsMs[:]}
	var first, last reading
	for i, r := range t.readings {
		if i == 0 {
			first = r
		} else {
			a.Steps = append(a.Steps, step{
				FromMs: now.Sub(last.at).Milliseconds(), ToMs: now.Sub(r.at).Milliseconds(),
				Grants: r.Grants - last.Grants, Losses: r.losses() - last.losses(),
			})
		}
		last = r
	}
	for i := range last.Hold.Counts {
		a.HoldCounts = append(a.HoldCounts, last.Hold.Counts[i]-first.Hold.Counts[i])
		a.WaitCounts = append(a.WaitCounts, last.Wait.Counts[i]-first.Wait.Counts[i])
	}
	return a
}

// losses relies on Hold counting exactly the releases.
func (r reading) losses() (ends uint64) {
	for _, count := range r.Ends {
		ends += count
	}
	return ends - r.Hold.Total
}
