package server

import (
	"fmt"

	"github.com/lockserver/lockserver/resp"
)

// ROLE and INFO replication. A master that is out of touch calls itself a replica with its link
// down, or a client in replicated mode would see two masters and keep switching.
func init() { handle(map[string]handler{"role": role}) }

func role(c *conn, _ []string) resp.Value {
	t, current := c.server.currentTopology()
	if current && t.masterID == c.server.self.ID {
		var replicas []resp.Value
		for _, n := range t.replicas() {
			replicas = append(replicas, resp.Array(resp.Bulks(hostOf(n.Addr), portOf(n.Addr), "0")...))
		}
		return resp.Array(resp.Bulk("master"), resp.Int(0), resp.Array(replicas...))
	}
	link := "connect"
	if current {
		link = "connected"
	}
	master := t.masterOr(c.server.self).Addr
	return resp.Array(resp.Bulk("slave"), resp.Bulk(hostOf(master)), portNumber(master), resp.Bulk(link), resp.Int(0))
}

func (s *Server) replicationInfo(w *infoWriter) {
	t, current := s.currentTopology()
	if current && t.masterID == s.self.ID {
		w.field("role", "master")
		w.field("connected_slaves", len(t.replicas()))
		for i, n := range t.replicas() {
			w.field(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%s,state=online,offset=0,lag=0", hostOf(n.Addr), portOf(n.Addr)))
		}
	} else {
		link := "down"
		if current {
			link = "up"
		}
		master := t.masterOr(s.self).Addr
		w.field("role", "slave")
		w.field("master_host", hostOf(master))
		w.field("master_port", portOf(master))
		w.field("master_link_status", link)
		w.field("master_sync_in_progress", 0)
		w.field("slave_read_only", 0)
		w.field("connected_slaves", 0)
	}
	w.field("master_repl_offset", 0)
}
