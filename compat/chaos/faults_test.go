package chaos

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"
)

// blow is one fault about to be dealt.
type blow struct {
	*rig
	target, other *node // two different members
	luck          *rand.Rand
}

// faultKind is something that goes wrong until the rig is healed.
type faultKind struct {
	name string
	deal func(blow)
	// needsDisk, needsClock: it can be dealt only to a setup with faultyDisks, or an embedded one.
	needsDisk, needsClock bool
	// changesMembers: it starts from a whole cluster, as an operator would.
	changesMembers bool
}

var faultKinds = []*faultKind{
	{name: "kill", deal: func(b blow) { b.target.kill() }},
	{name: "kill and restart at once", deal: blow.bounce},
	{name: "kill all", deal: func(b blow) { killAtOnce(b.members...) }},
	{name: "SIGTERM", deal: func(b blow) {
		b.target.terminated = b.target.terminated || b.target.Running()
		b.target.Signal(syscall.SIGTERM)
	}},
	{name: "pause", deal: func(b blow) { b.target.Pause() }},

	{name: "isolate one", deal: func(b blow) { b.isolate(b.target) }},
	{name: "isolate two", deal: func(b blow) { b.isolate(b.target, b.other) }},
	{name: "cut one link", deal: func(b blow) {
		b.net.Cut(b.target.ID, b.other.ID)
		b.net.Cut(b.other.ID, b.target.ID)
	}},
	{name: "one-way: hears nothing", deal: func(b blow) { b.cut(b.nodes, []*node{b.target}) }},
	{name: "one-way: is not heard", deal: func(b blow) { b.cut([]*node{b.target}, b.nodes) }},
	{name: "one-way: cannot dial", deal: func(b blow) {
		for _, n := range b.nodes {
			b.net.CutDials(b.target.ID, n.ID)
		}
	}},
	{name: "delay", deal: func(b blow) {
		for _, n := range b.nodes {
			b.net.Delay(b.target.ID, n.ID, b.upTo(400*time.Millisecond))
			b.net.Delay(n.ID, b.target.ID, b.upTo(400*time.Millisecond))
		}
	}},
	{name: "break connections", deal: func(b blow) {
		for range 5 {
			b.net.Break(b.target.ID)
			time.Sleep(b.upTo(40 * time.Millisecond))
		}
	}},
	{name: "fall behind a snapshot", deal: blow.outrun},
	{name: "wall-clock step", needsClock: true, deal: func(b blow) {
		reach := []time.Duration{time.Second, time.Minute, 48 * time.Hour}[b.luck.IntN(3)]
		b.stepClock(b.target, b.upTo(2*reach)-reach)
	}},

	{name: "transfer leadership", deal: func(b blow) { b.errand(b.target, "RAFT", "TRANSFER", b.other.ID) }},
	{name: "lose the data directory", changesMembers: true, deal: blow.empty},
	{name: "join or remove", changesMembers: true, deal: blow.resize},

	{name: "power loss", needsDisk: true, deal: func(b blow) { b.losePower(b.luck, b.target) }},
	{name: "power loss of all", needsDisk: true, deal: func(b blow) { b.losePower(b.luck, b.members...) }},
	{name: "hung disk", needsDisk: true, deal: func(b blow) { b.target.disk.Hang() }},
	{name: "full disk", needsDisk: true, deal: func(b blow) { b.target.disk.Fill() }},
	{name: "failing disk", needsDisk: true, deal: func(b blow) { b.target.disk.FailSyncs() }},
}

func (b blow) upTo(d time.Duration) time.Duration { return time.Duration(b.luck.Int64N(int64(d))) }

func (b blow) errand(through *node, args ...string) {
	b.errands.Go(func() { ask(through.Addr, args...) })
}

func (b blow) bounce() {
	if b.target.Running() {
		b.target.kill()
		if b.target.disk != nil {
			b.target.disk.Heal()
		}
		b.target.start()
	}
}

// outrun cuts the target off while the others drop the entries that it lacks.
func (b blow) outrun() {
	const entries = 20 // more than a log keeps of what came before its previous snapshot
	b.isolate(b.target)
	rest := without(b.members, b.target)
	b.errands.Go(func() {
		for range 2 {
			for range entries {
				if outcomeOf(ask(b.other.Addr, "INCR", "filler")) != served {
					return
				}
			}
			for _, n := range rest {
				ask(n.Addr, "RAFT", "SNAPSHOT")
			}
		}
	})
}

// empty starts a founder again with the flags that it had, and any other node with --join.
func (b blow) empty() {
	b.erase(b.target)
	if slices.ContainsFunc(b.target.Args, func(arg string) bool { return strings.HasPrefix(arg, "--join=") }) {
		b.target.joinThrough(b.other)
	}
	b.target.start()
}

// resize adds the node that is no member, or else removes the target.
func (b blow) resize() {
	if spare := without(b.nodes, b.members...); len(spare) > 0 {
		b.members = append(b.members, spare[0])
		spare[0].joinThrough(b.target)
		spare[0].start()
	} else {
		b.leaving = b.target
		b.errand(b.other, "RAFT", "REMOVE", b.target.ID)
	}
}
