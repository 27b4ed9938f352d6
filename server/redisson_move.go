package server

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/lockserver/lockserver/resp"
)

// maxDeferred bounds the scripts that a move remembers. Further ones just run.
const maxDeferred = 100_000

var errMoving = resp.Error("TRYAGAIN this node is handing its clients to another; the command was not applied")

// move keeps Redisson's lock scripts off the wire while a closing master's clients leave it.
//
// Redisson closes its sockets the moment it learns of a new master. An acquire in flight then
// throws, and may leave a lock that nobody holds. So each lock script gets TRYAGAIN once: its thread
// spends most of a second in Redisson's back-off, where the change does no harm, and the resend runs.
type move struct {
	seed     maphash.Seed
	mu       sync.Mutex
	deferred map[uint64]struct{}
}

// beginMove does nothing unless some client follows this node as its master.
func (s *Server) beginMove() {
	if s.discovered.Load() && s.topology().masterID == s.self.ID {
		s.move.Store(&move{seed: maphash.MakeSeed(), deferred: map[uint64]struct{}{}})
	}
}

// defers looks only at EVALSHA, which the versions that mishandle TRYAGAIN do not use for locks.
func (m *move) defers(script call) bool {
	if script.spec.Name != "evalsha" || !slices.ContainsFunc(script.args[3:], redissonOwner.MatchString) {
		return false
	}
	var hash maphash.Hash
	hash.SetSeed(m.seed)
	for _, arg := range script.args {
		hash.WriteString(arg)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, isResend := m.deferred[hash.Sum64()]; isResend || len(m.deferred) >= maxDeferred {
		delete(m.deferred, hash.Sum64())
		return false
	}
	m.deferred[hash.Sum64()] = struct{}{}
	return true
}
