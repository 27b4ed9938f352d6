package command

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockserver/lockserver/store"
)

// Keys of the Settings space.
const (
	settingQuarantine   = "quarantine" // exists, with a lease, while writes are refused
	settingFencingFloor = "fencing-floor"
)

// fencingCounterPrefix starts the name of the counter behind each of Redisson's fenced locks.
const fencingCounterPrefix = "redisson_lock_token:"

// minLeap is the least by which Quarantine moves the revision and the fencing counters.
const minLeap = 1 << 40

// Quarantine makes a store from the past safe to serve. Clients may hold locks and tokens that it
// has never heard of. So writes are refused for a period of the lease clock, and the revision and
// Redisson's fencing counters leap ahead: at least to now in microseconds, so that restoring one
// backup twice repeats no token. That still fits the 53 bits of a Lua number.
//
// It also forgets subscriptions and nodes, which belong to the cluster that was. The store must have
// no sealed batch outstanding; Quarantine commits its changes.
func Quarantine(s *store.Store, period time.Duration, now time.Time) {
	s.AdvanceRevision(uint64(max(minLeap, now.UnixMicro()-int64(s.Revision()))))

	floor := max(fencingFloor(s)+minLeap, now.UnixMicro())
	s.SetString(store.Settings, settingFencingFloor, strconv.FormatInt(floor, 10), store.NoDeadline)
	for db := range store.Space(store.Databases) {
		raised := map[string]int64{}
		for key, v := range s.Keys(db) {
			if n, ok := toInt(v.Text()); ok && strings.HasPrefix(key, fencingCounterPrefix) && n < math.MaxInt64-minLeap {
				raised[key] = max(n+minLeap, floor)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(raised)) {
			s.SetString(db, key, strconv.FormatInt(raised[key], 10), store.KeepDeadline)
		}
	}

	s.Delete(store.Settings, settingQuarantine, store.Deleted)
	if period > 0 {
		s.SetString(store.Settings, settingQuarantine, "", s.Time().LeaseMs+period.Milliseconds())
	}
	for _, space := range subscriptionSpaces {
		s.Flush(space)
	}
	s.Flush(store.Nodes)
	s.Delete(store.Settings, SettingMaster, store.Deleted)
	s.Delete(store.Settings, SettingFormerMaster, store.Deleted)
	s.Seal()
	s.Commit()
}

// QuarantineLeft returns for how much longer writes are refused, or zero. It only reads.
func QuarantineLeft(s *store.Store) time.Duration {
	if s.Expiring(store.Settings) == 0 {
		return 0
	}
	v := s.Peek(store.Settings, settingQuarantine)
	if !v.Exists() {
		return 0
	}
	return time.Duration(v.Deadline()-s.Time().LeaseMs+1) * time.Millisecond
}

func (x *Executor) checkQuarantine() error {
	if left := QuarantineLeft(x.store); left > 0 {
		return replyErrorf("ERR writes are refused for another %v: the cluster is in quarantine after a restore, while earlier holders' leases run out", left)
	}
	return nil
}

func fencingFloor(s *store.Store) int64 {
	floor, _ := toInt(Setting(s, settingFencingFloor))
	return floor
}

// readString returns a string as GET and INCR see it: a fencing counter, even an absent one, is
// never below the floor that Quarantine has set.
func (x *Executor) readString(key string) (text string, exists bool, err error) {
	v, err := x.lookup(key, store.String)
	if err == nil && strings.HasPrefix(key, fencingCounterPrefix) {
		n, isInt := toInt(v.Text())
		if floor := fencingFloor(x.store); floor > 0 && n < floor && (isInt || !v.Exists()) {
			return strconv.FormatInt(floor, 10), true, nil
		}
	}
	return v.Text(), v.Exists(), err
}
