package locks_test

import (
	"strconv"
	"testing"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/store"
)

// BenchmarkCycle is a lock and unlock in the store alone, with and without a tracker.
func BenchmarkCycle(b *testing.B) {
	const owner = "6f1c3c0e-52a5-4c5b-9d0e-0d3a1b7c9e21:123"
	caller := locks.Caller{Addr: "10.0.0.17:50412", Name: "orders"}
	acquire := locks.Script{Keys: []string{"order:1"}, Argv: []string{leaseMs, owner}}
	release := locks.Script{Keys: []string{"order:1", lockChannel("order:1"), "latch"}, Argv: []string{"0", leaseMs, owner}}
	for _, tracked := range []bool{false, true} {
		b.Run("tracked="+strconv.FormatBool(tracked), func(b *testing.B) {
			s := store.New()
			s.SetString(0, "other", "v", 1)
			tracker := locks.NewTracker(s)
			step := func(script locks.Script, returnsNull bool, write func()) {
				mark := s.Mark()
				if !tracked {
					write()
					return
				}
				tracker.Begin(caller)
				tracker.BeginScript(script)
				write()
				tracker.EndScript(mark, returnsNull)
				tracker.End(mark)
			}
			b.ReportAllocs()
			for b.Loop() {
				step(acquire, true, func() { s.SetField(0, "order:1", owner, "1"); s.SetDeadline(0, "order:1", 30_000) })
				step(release, false, func() { s.SetField(0, "order:1", owner, "0"); s.Delete(0, "order:1", store.Deleted) })
				s.Seal()
				s.Commit()
			}
		})
	}
}

// BenchmarkViews times the largest calls on a million locks. All other commands wait for each.
func BenchmarkViews(b *testing.B) {
	r := newRig(b)
	a := r.client("orders")
	for i := range 1_000_000 {
		name := "lock:" + strconv.Itoa(i)
		r.store.SetField(0, name, a.owner, "1")
		r.store.SetDeadline(0, name, 30_000)
		r.store.Grant(0, name, a.owner, store.Label(locks.Reentrant), a.Addr, 0)
		r.store.Seal()
		r.store.Commit()
	}
	for name, args := range map[string][]string{
		"page":      {"LOCK", "LIST", "COUNT", "1000"},
		"no match":  {"LOCK", "LIST", "MATCH", "*x"},
		"attention": {"LOCK", "LIST", "ONLY", "ATTENTION"},
		"history":   {"LOCK", "HISTORY", "COUNT", "1000"},
	} {
		b.Run(name, func(b *testing.B) {
			for cursor := uint64(0); b.Loop(); cursor = (cursor + 1<<46) % (1 << 52) {
				args := args
				if args[1] == "LIST" {
					args = append(args, "CURSOR", strconv.FormatUint(cursor, 10))
				}
				r.executor.Execute(command.NewRequest(a.Client, args), r.now)
			}
		})
	}
}
