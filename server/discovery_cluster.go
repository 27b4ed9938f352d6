package server

import (
	"fmt"
	"strings"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

const slotCount = 16384

// Cluster clients see one shard that has every slot.
func init() {
	handle(map[string]handler{
		"asking":          fixed(resp.OK),
		"readonly":        fromClusterClient(fixed(resp.OK)),
		"readwrite":       fixed(resp.OK),
		"cluster|help":    help,
		"cluster|info":    clusterInfo,
		"cluster|keyslot": func(_ *conn, args []string) resp.Value { return resp.Int(keySlot(args[2])) },
		"cluster|myid":    func(c *conn, _ []string) resp.Value { return resp.Bulk(redisID(c.server.self.ID)) },
		"cluster|nodes":   fromClusterClient(clusterNodes),
		"cluster|shards":  discovery(clusterShards),
		"cluster|slots":   discovery(clusterSlots),
	})
}

// fromClusterClient marks the commands by which Redisson in cluster mode makes itself known to each node.
func fromClusterClient(answer handler) handler {
	return func(c *conn, args []string) resp.Value {
		c.server.discovered.Store(true)
		c.server.scanned.Store(true)
		return answer(c, args)
	}
}

func (t topology) masterFirst() []command.NodeRecord {
	return append([]command.NodeRecord{t.master()}, t.replicas()...)
}

func clusterInfo(c *conn, _ []string) resp.Value {
	t, current := c.server.currentTopology()
	state, working := "fail", 0
	if current {
		state, working = "ok", slotCount
	}
	return resp.Text(fmt.Sprintf("cluster_state:%s\r\ncluster_slots_assigned:%d\r\ncluster_slots_ok:%d\r\ncluster_slots_pfail:0\r\n"+
		"cluster_slots_fail:%d\r\ncluster_known_nodes:%d\r\ncluster_size:1\r\ncluster_current_epoch:1\r\ncluster_my_epoch:1\r\n",
		state, slotCount, working, slotCount-working, len(t.servingBut(""))))
}

func clusterNodes(c *conn, args []string) resp.Value {
	return discovery(func(s *Server, t topology, _ []string) resp.Value {
		return resp.Text(t.nodeLines(s.self.ID) + c.formerMasterLine(t))
	})(c, args)
}

func (t topology) nodeLines(self string) string {
	var lines strings.Builder
	for _, n := range t.masterFirst() {
		flags, master, slots := "slave", redisID(t.masterID), ""
		if n.ID == t.masterID {
			flags, master, slots = "master", "-", fmt.Sprintf(" 0-%d", slotCount-1)
		}
		if n.ID == self {
			flags = "myself," + flags
		}
		fmt.Fprintf(&lines, "%s %s:%s@0 %s %s 0 0 1 connected%s\n", redisID(n.ID), hostOf(n.Addr), portOf(n.Addr), flags, master, slots)
	}
	return lines.String()
}

func clusterSlots(_ *Server, t topology, _ []string) resp.Value {
	shard := []resp.Value{resp.Int(0), resp.Int(slotCount - 1)}
	for _, n := range t.masterFirst() {
		shard = append(shard, resp.Array(resp.Bulk(hostOf(n.Addr)), portNumber(n.Addr), resp.Bulk(redisID(n.ID)), resp.Map()))
	}
	return resp.Array(resp.Array(shard...))
}

func clusterShards(s *Server, t topology, _ []string) resp.Value {
	portField := "port"
	if s.config.TLS != nil {
		portField = "tls-port"
	}
	var nodes []resp.Value
	for _, n := range t.masterFirst() {
		role := "replica"
		if n.ID == t.masterID {
			role = "master"
		}
		fields := resp.Bulks("id", redisID(n.ID), "ip", hostOf(n.Addr), "endpoint", hostOf(n.Addr), "role", role, "health", "online")
		nodes = append(nodes, resp.Map(append(fields, resp.Bulk(portField), portNumber(n.Addr), resp.Bulk("replication-offset"), resp.Int(0))...))
	}
	return resp.Array(resp.Map(
		resp.Bulk("slots"), resp.Array(resp.Int(0), resp.Int(slotCount-1)),
		resp.Bulk("nodes"), resp.Array(nodes...),
	))
}

// keySlot is the CRC-16/XMODEM of the key, or of its hash tag, as the cluster specification has it.
func keySlot(key string) int {
	_, afterBrace, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(afterBrace, "}"); closed && tag != "" {
		key = tag
	}
	const polynomial = 0x1021
	var crc uint16
	for i := range len(key) {
		crc ^= uint16(key[i]) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*polynomial
		}
	}
	return int(crc) % slotCount
}
