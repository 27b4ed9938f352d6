package main

import (
	"context"
	"fmt"
)

type memberCommand struct {
	List   memberListCommand   `cmd:"" help:"List the members. To add one, start it with serve --join."`
	Remove memberRemoveCommand `cmd:"" help:"Take a member out of the cluster, unless that would lose the quorum."`
}

type memberListCommand statusCommand

func (c *memberListCommand) Run(ctx context.Context, term terminal) error {
	_, err := (*statusCommand)(c).print(ctx, term.out)
	return err
}

type memberRemoveCommand struct {
	Member string      `arg:"" name:"id" help:"Name of the member."`
	Client clientFlags `embed:"" group:"Connection"`
}

func (c *memberRemoveCommand) Run(ctx context.Context, term terminal) error {
	if _, err := c.Client.do(ctx, "RAFT", "REMOVE", c.Member); err != nil {
		return err
	}
	_, err := fmt.Fprintf(term.out, "Removed %s. Stop it if it still runs, and delete its data directory.\n", c.Member)
	return err
}
