package server

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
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
	node     *cluster.Node
	seed     maphash.Seed
	mu       sync.Mutex
	deferred map[uint64]struct{}
}

func (s *Server) beginMove() {
	s.move.Store(&move{node: s.node, seed: maphash.MakeSeed(), deferred: map[uint64]struct{}{}})
}

// defers looks only at EVALSHA, which the versions that mishandle TRYAGAIN do not use for locks.
func (m *move) defers(script call) bool {
	if script.spec.Name != "evalsha" || !slices.ContainsFunc(script.args[3:], redissonOwner.MatchString) || !m.countsHolds(script.args[1]) {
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

// countsHolds tells an acquire or a release from a renewal. The watchdog resends by itself, and in
// cluster mode it renews one lock after another, so a back-off for each would let the last ones lapse.
func (m *move) countsHolds(sha string) (counts bool) {
	m.node.View(func(data *store.Store) { counts = strings.Contains(command.CachedScript(data, sha), "hincrby") })
	return counts
}
