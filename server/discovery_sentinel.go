package server

import (
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

// Every node is also a sentinel, on its client port.
func init() {
	handle(map[string]handler{
		"sentinel|get-master-addr-by-name": discovery(masterAddress),
		"sentinel|help":                    help,
		"sentinel|master":                  ofNamedMaster(describeMaster),
		"sentinel|masters":                 discovery(func(s *Server, t topology, _ []string) resp.Value { return resp.Array(describeMaster(s, t)) }),
		"sentinel|replicas":                ofNamedMaster(describeReplicas),
		"sentinel|slaves":                  ofNamedMaster(describeReplicas),
		"sentinel|sentinels":               ofNamedMaster(describeSentinels),
	})
}

func ofNamedMaster(answer func(*Server, topology) resp.Value) handler {
	return discovery(func(s *Server, t topology, args []string) resp.Value {
		if args[2] != s.config.SentinelMasterName {
			return resp.Error("ERR No such master with that name")
		}
		return answer(s, t)
	})
}

func masterAddress(s *Server, t topology, args []string) resp.Value {
	if args[2] != s.config.SentinelMasterName {
		return resp.NullArray
	}
	return resp.Array(resp.Bulks(hostOf(t.master().Addr), portOf(t.master().Addr))...)
}

func describeInstance(name, flags string, n command.NodeRecord, more ...string) resp.Value {
	fields := []string{"name", name, "ip", hostOf(n.Addr), "port", portOf(n.Addr), "runid", redisID(n.ID), "flags", flags}
	return resp.Map(resp.Bulks(append(fields, more...)...)...)
}

func describeMaster(s *Server, t topology) resp.Value {
	return describeInstance(s.config.SentinelMasterName, "master", t.master(),
		"role-reported", "master",
		"num-slaves", strconv.Itoa(len(t.replicas())),
		"num-other-sentinels", strconv.Itoa(len(t.servingBut(s.self.ID))),
		"quorum", strconv.Itoa(len(t.records)/2+1))
}

func describeReplicas(_ *Server, t topology) resp.Value {
	var replicas []resp.Value
	for _, n := range t.replicas() {
		replicas = append(replicas, describeInstance(n.Addr, "slave", n,
			"role-reported", "slave", "master-link-status", "ok", "master-link-down-time", "0",
			"master-host", hostOf(t.master().Addr), "master-port", portOf(t.master().Addr),
			"slave-priority", "100", "slave-repl-offset", "0"))
	}
	return resp.Array(replicas...)
}

func describeSentinels(s *Server, t topology) resp.Value {
	var sentinels []resp.Value
	for _, n := range t.servingBut(s.self.ID) {
		sentinels = append(sentinels, describeInstance(redisID(n.ID), "sentinel", n))
	}
	return resp.Array(sentinels...)
}

// announceMaster tells this node's subscribers, as each sentinel tells its own.
func (s *Server) announceMaster(from, to string) {
	fields := []string{s.config.SentinelMasterName, hostOf(from), portOf(from), hostOf(to), portOf(to)}
	s.hub.publish(command.ToChannel, "+switch-master", strings.Join(fields, " "))
}
