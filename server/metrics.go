package server

import (
	"time"

	"github.com/lockserver/lockserver/console"
	"github.com/lockserver/lockserver/store"
)

// sample gathers what /metrics shows of this node.
func (s *Server) sample() console.Sample {
	sample := console.Sample{
		Ready: s.Ready(), Raft: s.node.Status(), Followers: s.node.Followers(),
		DataLimitBytes: s.config.Limits.MemoryBytes,
		Connections:    s.conns.count(), ConnectionLimit: s.config.Limits.Connections,
		Locks:    s.lockFigures(),
		Refusals: map[string]uint64{},
	}
	s.node.View(func(data *store.Store) { sample.Keys, sample.DataBytes = data.UserKeys(), data.MemoryBytes() })
	for spec := range everyRow {
		if counts := s.stats.commands[spec.Index].since(commandCounts{}); counts != (commandCounts{}) {
			sample.Commands = append(sample.Commands, console.CommandCounts{
				Name: spec.Name, Calls: counts.calls, Errors: counts.failed + counts.rejected,
				Seconds: time.Duration(counts.nanoseconds).Seconds(),
			})
		}
	}
	for cause := range refusalCauses {
		sample.Refusals[cause.String()] = s.stats.refusals[cause].Load()
	}
	return sample
}
