package server

import (
	"sync/atomic"
	"time"

	"github.com/lockserver/lockserver/command"
)

// refusal is a cause for which the server turned a client or a command away.
type refusal uint8

const (
	refusedConnection  refusal = iota // past the connection limit
	refusedProtocol                   // malformed or too large
	refusedPassword                   // wrong
	refusedOutput                     // too slow a reader
	refusedTransaction                // too much queued
	refusedMemory                     // at the limit of stored data
	refusedNoLeader                   // not applied
	refusedUnknown                    // outcome unknown
	refusalCauses
)

func (r refusal) String() string {
	return [...]string{"connections", "protocol", "password", "output", "transaction", "memory", "no_leader", "outcome_unknown"}[r]
}

// stats are this node's counters. They only rise; CONFIG RESETSTAT moves INFO's starting point.
type stats struct {
	connections atomic.Uint64
	refusals    [refusalCauses]atomic.Uint64
	commands    []commandCounters // by Spec.Index
	atReset     atomic.Pointer[[]commandCounts]
}

type commandCounters struct{ calls, nanoseconds, failed, rejected atomic.Uint64 }

type commandCounts struct{ calls, nanoseconds, failed, rejected uint64 }

func newStats() *stats {
	s := &stats{commands: make([]commandCounters, command.Count())}
	s.reset()
	return s
}

func (s *stats) refuse(cause refusal) { s.refusals[cause].Add(1) }

func (s *stats) count(spec *command.Spec, took time.Duration, failed bool) {
	counters := &s.commands[spec.Index]
	counters.calls.Add(1)
	counters.nanoseconds.Add(uint64(took))
	if failed {
		counters.failed.Add(1)
	}
}

// reject counts a command that never started. An unknown one has no spec.
func (s *stats) reject(spec *command.Spec) {
	if spec != nil {
		s.commands[spec.Index].rejected.Add(1)
	}
}

func (s *stats) reset() {
	counts := make([]commandCounts, len(s.commands))
	for i := range counts {
		counts[i] = s.commands[i].since(commandCounts{})
	}
	s.atReset.Store(&counts)
}

func (c *commandCounters) since(base commandCounts) commandCounts {
	return commandCounts{
		c.calls.Load() - base.calls, c.nanoseconds.Load() - base.nanoseconds,
		c.failed.Load() - base.failed, c.rejected.Load() - base.rejected,
	}
}

// sinceReset yields the counts of each command that was used since the last reset.
func (s *stats) sinceReset(yield func(*command.Spec, commandCounts) bool) {
	base := *s.atReset.Load()
	for spec := range everyRow {
		counts := s.commands[spec.Index].since(base[spec.Index])
		if counts != (commandCounts{}) && !yield(spec, counts) {
			return
		}
	}
}

// everyRow yields the commands and their subcommands.
func everyRow(yield func(*command.Spec) bool) {
	for _, spec := range command.All() {
		if !yield(spec) {
			return
		}
		for _, subcommand := range spec.Subcommands {
			if !yield(subcommand) {
				return
			}
		}
	}
}
