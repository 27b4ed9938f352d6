package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gomodule/redigo/redis"
)

type statusCommand struct {
	JSON   bool        `name:"json" help:"Print JSON instead of a table."`
	Client clientFlags `embed:"" group:"Connection"`
}

// member is one row of RAFT MEMBERS.
type member struct {
	ID           string `redis:"id" json:"id"`
	Role         string `redis:"role" json:"role"`
	Voter        bool   `redis:"voter" json:"voter"`
	Reachable    bool   `redis:"reachable" json:"reachable"`
	Ready        bool   `redis:"ready" json:"ready"`
	Master       bool   `redis:"master" json:"master"`
	Addr         string `redis:"addr" json:"addr"`
	Peer         string `redis:"peer" json:"peer"`
	Term         uint64 `redis:"term" json:"term"`
	AppliedIndex uint64 `redis:"applied_index" json:"applied_index"`
	Lag          uint64 `redis:"lag" json:"lag"`
	Version      string `redis:"version" json:"version"`
}

type clusterStatus struct {
	Leader  string   `json:"leader"`
	Members []member `json:"members"`
}

// Run fails when the node knows of no working leader, so that it can be a health check.
func (c *statusCommand) Run(ctx context.Context, term terminal) error {
	status, err := c.print(ctx, term.out)
	if err != nil {
		return err
	}
	if len(status.Members) == 0 {
		return errors.New("this node is in no cluster yet: its log says what it waits for")
	}
	if status.Leader == "" {
		return errors.New("this node reaches no leader: a majority of the voters must be up and connected")
	}
	return nil
}

func (c *statusCommand) print(ctx context.Context, w io.Writer) (clusterStatus, error) {
	status, err := fetchStatus(ctx, c.Client)
	if err != nil {
		return status, err
	}
	if c.JSON {
		return status, json.NewEncoder(w).Encode(status)
	}
	table := newTable(w)
	fmt.Fprintln(table, "NODE\tROLE\tSTATE\tCLIENTS\tPEERS\tTERM\tAPPLIED\tLAG\tVERSION")
	for _, m := range status.Members {
		role, state, figures := cmp.Or(m.Role, "-"), "unreachable", "-\t-\t-"
		if m.Reachable {
			state, figures = "unready", fmt.Sprintf("%d\t%d\t%d", m.Term, m.AppliedIndex, m.Lag)
		}
		if m.Ready {
			state = "ready"
		}
		if !m.Voter {
			role = "non-voter"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable(m.ID), printable(role), state,
			printable(cmp.Or(m.Addr, "-")), printable(m.Peer), figures, printable(cmp.Or(m.Version, "-")))
	}
	return status, table.Flush()
}

func fetchStatus(ctx context.Context, client clientFlags) (clusterStatus, error) {
	rows, err := redis.Values(client.do(ctx, "RAFT", "MEMBERS"))
	if err != nil {
		return clusterStatus{}, err
	}
	status := clusterStatus{Members: make([]member, len(rows))}
	for i, row := range rows {
		m := &status.Members[i]
		fields, err := redis.Values(row, nil)
		if err == nil {
			err = redis.ScanStruct(fields, m)
		}
		if err != nil {
			return clusterStatus{}, fmt.Errorf("reading RAFT MEMBERS: %w", err)
		}
		if m.Role == "leader" && m.Ready {
			status.Leader = m.ID
		}
	}
	slices.SortFunc(status.Members, func(a, b member) int { return cmp.Compare(a.ID, b.ID) })
	return status, nil
}
