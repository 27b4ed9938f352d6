package server

import (
	"crypto/sha256"
	"encoding/hex"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// topology is what discovery commands tell clients: one master, with the other serving nodes as its
// replicas. Any node takes any command, so the master is only where clients go. It is replicated
// state, apart from Raft's leader, because clients drop their connections whenever it changes.
type topology struct {
	masterID string
	// formerMaster is the address of the master before, if the change is recent.
	formerMaster string
	// records has every known node, by id. One that is down or closing has no address.
	records []command.NodeRecord
}

var errCutOff = resp.Error("ERR this node is cut off from its cluster or still starting; ask another node")

func (s *Server) topology() (t topology) {
	s.node.View(func(data *store.Store) {
		t = topology{command.Setting(data, command.SettingMaster), command.Setting(data, command.SettingFormerMaster), command.Nodes(data)}
	})
	slices.SortFunc(t.records, func(a, b command.NodeRecord) int { return strings.Compare(a.ID, b.ID) })
	return t
}

func (t topology) record(id string) command.NodeRecord {
	if i := slices.IndexFunc(t.records, func(n command.NodeRecord) bool { return n.ID == id }); i >= 0 {
		return t.records[i]
	}
	return command.NodeRecord{}
}

func (t topology) serves(id string) bool { return t.record(id).Addr != "" }

func (t topology) master() command.NodeRecord { return t.record(t.masterID) }

func (t topology) masterOr(fallback command.NodeRecord) command.NodeRecord {
	if t.serves(t.masterID) {
		return t.master()
	}
	return fallback
}

// servingBut lists the nodes that serve clients, except one.
func (t topology) servingBut(id string) []command.NodeRecord {
	return slices.DeleteFunc(slices.Clone(t.records), func(n command.NodeRecord) bool { return n.ID == id || n.Addr == "" })
}

func (t topology) replicas() []command.NodeRecord { return t.servingBut(t.masterID) }

// currentTopology reports false if the cluster may have moved on without this node.
func (s *Server) currentTopology() (topology, bool) {
	t := s.topology()
	return t, s.inTouch() && t.serves(t.masterID)
}

// discovery makes a handler that refuses while the topology is not current, so that the client
// asks another node.
func discovery(answer func(s *Server, t topology, args []string) resp.Value) handler {
	return func(c *conn, args []string) resp.Value {
		c.server.discovered.Store(true)
		t, ok := c.server.currentTopology()
		if !ok {
			return errCutOff
		}
		return answer(c.server, t, args)
	}
}

// redisID is a node's name in the 40 hex digits that Redis clients expect.
func redisID(node string) string {
	sum := sha256.Sum256([]byte(node))
	return hex.EncodeToString(sum[:20])
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func portNumber(address string) resp.Value {
	port, _ := strconv.Atoi(portOf(address))
	return resp.Int(port)
}
