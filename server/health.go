package server

import (
	"context"
	"time"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/store"
)

const (
	// touchTime is how long a node without a leader still trusts its topology: longer than an
	// election, and shorter than the others wait before they replace a silent master.
	touchTime = time.Second
	// memoryWarningPercent of the memory limit is worth a warning.
	memoryWarningPercent = 80
)

func (s *Server) inTouch() bool {
	return s.registered.Load() && s.node.Status().CutOffFor < touchTime
}

// watchHealth acts on the state of this node. It sends no request, so an outage cannot hold it up.
func (s *Server) watchHealth(ctx context.Context) {
	var master string
	var memoryLow bool
	for sleep(ctx, cluster.UntilTick()) {
		s.noteCutOff(s.node.Status().CutOffFor > cluster.HoldTime)
		if t, current := s.currentTopology(); current {
			if master != "" && master != t.master().Addr {
				s.announceMaster(master, t.master().Addr)
			}
			master = t.master().Addr
		}
		used, limit := s.storedBytes(), s.config.Limits.MemoryBytes
		low := limit > 0 && used >= limit/100*memoryWarningPercent
		if low && !memoryLow {
			s.warn("stored data has reached 80% of --max-memory; nothing is evicted, so writes that add data will be refused at the limit",
				"used_bytes", used, "limit_bytes", limit)
		}
		memoryLow = low
	}
}

// noteCutOff makes clients move on from a node that cannot serve them. Subscribers and blocked
// pops there would wait in silence while the rest of the cluster goes on.
func (s *Server) noteCutOff(cutOff bool) {
	if was := s.cutOff.Swap(cutOff); cutOff && !was && s.registered.Load() {
		s.log.Warn("this node is cut off from its cluster; closing its client connections")
		s.conns.dismissAll()
	}
}

func (s *Server) storedBytes() (used int64) {
	s.node.View(func(data *store.Store) { used = data.MemoryBytes() })
	return used
}
