package main

import (
	"errors"

	"github.com/lockserver/lockserver/cluster"
)

type recoverCommand struct {
	Yes  bool         `help:"Confirm that every other node is stopped and will not start again on its old data."`
	Node refoundFlags `embed:""`
}

func (c *recoverCommand) Run(term terminal) error {
	if !c.Yes {
		return errors.New("recover makes this node a new cluster. If a majority of the old one ever runs again, both will grant the same locks, " +
			"and writes that this node missed are lost. Stop every other node for good, then repeat with --yes")
	}
	return c.Node.refound(term, cluster.Recover)
}
