package server

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() { handle(map[string]handler{"info": info}) }

// infoSections are in Redis's order. Each describes this node alone, and needs no leader.
var infoSections = []struct {
	title     string
	byDefault bool
	write     func(*Server, *infoWriter)
}{
	{"Server", true, (*Server).serverInfo},
	{"Clients", true, (*Server).clientsInfo},
	{"Memory", true, (*Server).memoryInfo},
	{"Persistence", true, (*Server).persistenceInfo},
	{"Stats", true, (*Server).statsInfo},
	{"Replication", true, (*Server).replicationInfo},
	{"Raft", true, (*Server).raftInfo},
	{"Commandstats", false, (*Server).commandInfo},
	{"Cluster", true, func(_ *Server, w *infoWriter) { w.field("cluster_enabled", 0) }},
	{"Keyspace", true, (*Server).keyspaceInfo},
}

type infoWriter struct{ strings.Builder }

func (w *infoWriter) field(name string, value any) { fmt.Fprintf(w, "%s:%v\r\n", name, value) }

func info(c *conn, args []string) resp.Value {
	asked := func(name string) bool {
		return slices.ContainsFunc(args[1:], func(arg string) bool { return strings.EqualFold(arg, name) })
	}
	all, defaults := asked("all") || asked("everything"), len(args) == 1 || asked("default")
	if asked("replication") {
		c.server.discovered.Store(true)
	}
	var w infoWriter
	for _, section := range infoSections {
		if all || defaults && section.byDefault || asked(section.title) {
			if w.Len() > 0 {
				w.WriteString("\r\n")
			}
			w.WriteString("# " + section.title + "\r\n")
			section.write(c.server, &w)
		}
	}
	return resp.Text(w.String())
}

func (s *Server) serverInfo(w *infoWriter) {
	w.field("redis_version", redisVersion)
	w.field("lockserver_version", s.config.Version)
	w.field("redis_mode", "standalone")
	// Redisson takes the size of struct's "L" from this field, and here that is the same everywhere.
	w.field("os", "Linux")
	w.field("arch_bits", strconv.IntSize)
	w.field("go_version", runtime.Version())
	w.field("process_id", os.Getpid())
	w.field("run_id", redisID(s.connectionID(0).String()))
	w.field("tcp_port", portOf(s.Addr()))
	w.field("server_time_usec", time.Now().UnixMicro())
	w.field("uptime_in_seconds", int64(s.now()/time.Second))
	w.field("uptime_in_days", int64(s.now()/(24*time.Hour)))
}

func (s *Server) clientsInfo(w *infoWriter) {
	all := s.conns.all()
	var blocked, subscribed int
	for _, c := range all {
		if c.blocked.Load() {
			blocked++
		}
		if c.shownProfile().isSubscriber() {
			subscribed++
		}
	}
	w.field("connected_clients", len(all))
	w.field("maxclients", s.config.Limits.Connections)
	w.field("blocked_clients", blocked)
	w.field("pubsub_clients", subscribed)
}

func (s *Server) memoryInfo(w *infoWriter) {
	used, limit := s.storedBytes(), s.config.Limits.MemoryBytes
	w.field("used_memory", used)
	w.field("used_memory_human", humanBytes(used))
	w.field("maxmemory", limit)
	w.field("maxmemory_human", humanBytes(limit))
	w.field("maxmemory_policy", "noeviction")
	s.node.View(func(data *store.Store) {
		scripts, bytes := command.ScriptCacheUse(data)
		w.field("number_of_cached_scripts", scripts)
		w.field("used_memory_scripts", bytes)
	})
}

func humanBytes(n int64) string {
	const units = "KMGTPE"
	if n < 1024 {
		return fmt.Sprintf("%dB", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; size /= 1024 {
		unit++
	}
	return fmt.Sprintf("%.2f%c", size, units[unit])
}

func (s *Server) persistenceInfo(w *infoWriter) {
	w.field("loading", 0)
	w.field("aof_enabled", 0)
	s.node.View(func(data *store.Store) { w.field("quarantine_left_ms", command.QuarantineLeft(data).Milliseconds()) })
}

func (s *Server) statsInfo(w *infoWriter) {
	var commands uint64
	for _, counts := range s.stats.sinceReset {
		commands += counts.calls
	}
	w.field("total_connections_received", s.stats.connections.Load())
	w.field("total_commands_processed", commands)
	w.field("rejected_connections", s.stats.refusals[refusedConnection].Load())
	w.field("evicted_keys", 0)
	s.node.View(func(data *store.Store) {
		w.field("pubsub_channels", data.Len(store.Channels))
		w.field("pubsub_patterns", data.Len(store.Patterns))
		w.field("pubsubshard_channels", data.Len(store.ShardChannels))
	})
	w.field("client_output_buffer_limit_disconnections", s.stats.refusals[refusedOutput].Load())
	w.field("acl_access_denied_auth", s.stats.refusals[refusedPassword].Load())
}

func (s *Server) raftInfo(w *infoWriter) {
	status := s.node.Status()
	w.field("raft_node_id", status.ID)
	w.field("raft_cluster_id", status.ClusterID)
	w.field("raft_role", status.Role)
	w.field("raft_leader_id", status.LeaderID)
	w.field("raft_term", status.Term)
	w.field("raft_epoch", status.Epoch)
	w.field("raft_applied_index", status.AppliedIndex)
	w.field("raft_commit_index", status.CommitIndex)
	w.field("raft_last_index", status.LastIndex)
	w.field("raft_snapshot_index", status.SnapshotIndex)
	w.field("raft_lag", status.Lag)
	w.field("raft_voter", resp.Flag(status.Voter).Int)
	w.field("raft_ready", resp.Flag(s.Ready()).Int)
	w.field("raft_master_id", s.topology().masterID)
}

func (s *Server) commandInfo(w *infoWriter) {
	for spec, counts := range s.stats.sinceReset {
		microseconds := counts.nanoseconds / 1000
		w.field("cmdstat_"+spec.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			counts.calls, microseconds, float64(microseconds)/float64(max(counts.calls, 1)), counts.rejected, counts.failed))
	}
}

func (s *Server) keyspaceInfo(w *infoWriter) {
	s.node.View(func(data *store.Store) {
		for database := range store.Space(store.Databases) {
			if keys := data.Len(database); keys > 0 {
				w.field(fmt.Sprintf("db%d", database), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", keys, data.Expiring(database)))
			}
		}
	})
}
