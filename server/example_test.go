package server_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/server"
)

func ExampleStart() {
	if err := lockTwice(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// alice has the lock: true
	// bob has the lock: false
}

func lockTwice(ctx context.Context) error {
	node, err := server.Start(ctx, server.Config{
		Listen:    "127.0.0.1:0",
		Ephemeral: true, // or set DataDir, to keep locks through a restart
		Logger:    slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	defer node.Close()
	if err := node.WaitReady(ctx); err != nil {
		return err
	}

	client, err := redis.DialContext(ctx, "tcp", node.Addr())
	if err != nil {
		return err
	}
	defer client.Close()
	for _, owner := range []string{"alice", "bob"} {
		reply, err := client.Do("SET", "stock", owner, "NX", "PX", 30_000)
		if err != nil {
			return err
		}
		fmt.Println(owner, "has the lock:", reply != nil)
	}
	return nil
}
