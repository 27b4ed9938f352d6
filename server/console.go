package server

import (
	"context"
	"time"

	"github.com/lockserver/lockserver/console"
	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/store"
)

// consoleNode is a Server as its console sees it.
type consoleNode struct{ server *Server }

func (n consoleNode) ID() string { return n.server.self.ID }

func (n consoleNode) Do(request string) ([]byte, error) { return n.server.node.NewCaller().Do(request) }

func (n consoleNode) Members(ctx context.Context) []console.Member {
	t, members := n.server.topology(), []console.Member{}
	for _, m := range n.server.node.Members(ctx) {
		members = append(members, console.Member{
			ID: m.ID, Addr: t.record(m.ID).Addr, Role: m.Role, Version: m.Version,
			Voter: m.Voter, Reachable: m.Reachable, Ready: m.Ready, Term: m.Term, Lag: m.Lag,
		})
	}
	return members
}

func (s *Server) lockFigures() (figures locks.Figures) {
	s.node.View(func(*store.Store) { figures = s.locks.Figures() })
	return figures
}

// recordTrend waits while the node is unready, or a replayed log would look like a burst of grants.
func (s *Server) recordTrend(ctx context.Context, trend *console.Trend) {
	for s.node.WaitReady(ctx) == nil {
		trend.Record(time.Now(), s.lockFigures().Totals)
		if !sleep(ctx, console.TrendInterval) {
			return
		}
	}
}
