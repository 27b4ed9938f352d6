package main

import (
	"context"
	"errors"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sync/errgroup"

	"github.com/lockserver/lockserver/compat/harness"
)

// warmUpShare is the part of a round's length that runs before it, uncounted.
const warmUpShare = 10

// jvmWarmUpRounds run before a JVM is measured: it is slow until it has compiled its hot code.
const jvmWarmUpRounds = 4

// step is one client's unit of work, with its replies checked. ctx ends with the round.
type step func(ctx context.Context) error

// contender is a service under one load.
type contender struct {
	name string
	pids []int // its server processes
	load load
}

// load runs one round, after a warm-up.
type load func(t harness.T, warmUp, duration time.Duration) sample

// sample is what a load saw in one round.
type sample struct {
	latencies []time.Duration // of the steps that ended within the round
	steps     int             // all steps, the warm-up's too
	cpu       time.Duration   // what the load itself used for them
}

// closedLoop is a load of clients that each start a step as soon as their last has ended.
func closedLoop(open func(harness.T) []step) load {
	return func(t harness.T, warmUp, duration time.Duration) sample {
		steps := open(t)
		before, from := cpuTime(t, os.Getpid()), time.Now().Add(warmUp)
		ctx, cancel := context.WithDeadline(context.Background(), from.Add(duration))
		defer cancel()
		s, err := drive(ctx, steps, from)
		harness.Check(t, err)
		s.cpu = cpuTime(t, os.Getpid()) - before
		return s
	}
}

// result is a round's figures, or the median of each over the rounds.
type result struct {
	rate               float64 // steps a second
	slowest, fastest   float64 // the lowest and highest rate of any round
	p50, p99           time.Duration
	serverCPU, loadCPU time.Duration // for each step
}

// compare measures the contenders in turn, round after round, so that a slow spell of the machine
// falls on all of them. Each round starts with another contender.
func (b *bench) compare(title string, duration time.Duration, contenders []contender) map[string]result {
	rounds := map[string][]result{}
	for round := range b.rounds {
		for i := range contenders {
			c := contenders[(i+round)%len(contenders)]
			r := b.measure(c, duration)
			log.Printf("%s, round %d, %s: %s a second", title, round+1, c.name, count(r.rate))
			rounds[c.name] = append(rounds[c.name], r)
		}
	}
	results := map[string]result{}
	for name, rs := range rounds {
		results[name] = medianResult(rs)
	}
	return results
}

func (b *bench) measure(c contender, duration time.Duration) (r result) {
	b.scoped(c.name, func(t harness.T) {
		before := cpuTime(t, c.pids...)
		s := c.load(t, duration/warmUpShare, duration)
		steps := time.Duration(max(s.steps, 1))
		r = summarize(s.latencies, duration)
		r.serverCPU, r.loadCPU = (cpuTime(t, c.pids...)-before)/steps, s.cpu/steps
	})
	return r
}

// drive repeats each step on a goroutine of its own until ctx ends. The round starts at from.
func drive(ctx context.Context, steps []step, from time.Time) (s sample, err error) {
	perClient := make([][]time.Duration, len(steps))
	uncounted := make([]int, len(steps))
	group, ctx := errgroup.WithContext(ctx)
	for i, step := range steps {
		group.Go(func() error {
			for start := time.Now(); ctx.Err() == nil; {
				if err := step(ctx); err != nil && !errors.Is(err, ctx.Err()) {
					return err
				}
				end := time.Now()
				if end.After(from) && ctx.Err() == nil {
					perClient[i] = append(perClient[i], end.Sub(start))
				} else {
					uncounted[i]++
				}
				start = end
			}
			return nil
		})
	}
	err = group.Wait()
	s.latencies = slices.Concat(perClient...)
	s.steps = len(s.latencies)
	for _, n := range uncounted {
		s.steps += n
	}
	return s, err
}

func summarize(latencies []time.Duration, duration time.Duration) result {
	if len(latencies) == 0 {
		return result{}
	}
	slices.Sort(latencies)
	quantile := func(q float64) time.Duration { return latencies[int(math.Ceil(q*float64(len(latencies))))-1] }
	return result{rate: float64(len(latencies)) / duration.Seconds(), p50: quantile(0.5), p99: quantile(0.99)}
}

func medianResult(rounds []result) result {
	m := result{
		rate:      median(rounds, func(r result) float64 { return r.rate }),
		p50:       median(rounds, func(r result) time.Duration { return r.p50 }),
		p99:       median(rounds, func(r result) time.Duration { return r.p99 }),
		serverCPU: median(rounds, func(r result) time.Duration { return r.serverCPU }),
		loadCPU:   median(rounds, func(r result) time.Duration { return r.loadCPU }),
		slowest:   math.Inf(1),
	}
	for _, r := range rounds {
		m.slowest, m.fastest = min(m.slowest, r.rate), max(m.fastest, r.rate)
	}
	return m
}

func median[N float64 | time.Duration](rounds []result, field func(result) N) N {
	var values []N
	for _, r := range rounds {
		values = append(values, field(r))
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// cpuTime is the user and system time that the processes have used.
func cpuTime(t harness.T, pids ...int) (total time.Duration) {
	for _, pid := range pids {
		times, err := (&process.Process{Pid: int32(pid)}).Times()
		harness.Check(t, err)
		total += time.Duration((times.User + times.System) * float64(time.Second))
	}
	return total
}

// each opens n clients in the same way.
func each(n int, open func() step) []step {
	steps := make([]step, n)
	for i := range steps {
		steps[i] = open()
	}
	return steps
}
