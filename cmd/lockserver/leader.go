package main

import (
	"context"
	"fmt"

	"github.com/gomodule/redigo/redis"
)

type leaderCommand struct {
	Transfer leaderTransferCommand `cmd:"" help:"Hand leadership to another voter."`
}

type leaderTransferCommand struct {
	To     string      `arg:"" optional:"" name:"id" help:"The next leader (default: any that is caught up)."`
	Client clientFlags `embed:"" group:"Connection"`
}

func (c *leaderTransferCommand) Run(ctx context.Context, term terminal) error {
	args := redis.Args{"TRANSFER"}
	if c.To != "" {
		args = args.Add(c.To)
	}
	if _, err := c.Client.do(ctx, "RAFT", args...); err != nil {
		return err
	}
	_, err := fmt.Fprintln(term.out, "Leadership has moved.")
	return err
}
