package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/lockserver/lockserver/cluster"
	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/store"
)

// refoundFlags are shared by restore and recover. Each turns a stopped node's
// directory into a new cluster of one, whose state may be from the past.
type refoundFlags struct {
	ID         string        `default:"${id}" help:"Name of this node, as given to serve."`
	Data       string        `default:"${data}" placeholder:"DIR" help:"Its data directory (default: ${default})."`
	Quarantine time.Duration `default:"60s" help:"How long the new cluster refuses writes. Make it longer than the longest lease that clients take."`
}

// refound runs operation, which must pass the state that it finds through adjust.
func (f refoundFlags) refound(term terminal, operation func(config cluster.Config, adjust func(*store.Store) error) error) error {
	if f.Quarantine < 0 {
		return errors.New("--quarantine cannot be negative")
	}
	var keys int
	config := cluster.Config{ID: f.ID, Dir: f.Data, Logger: logFlags{}.logger(term.err)}
	err := operation(config, func(data *store.Store) error {
		keys = data.UserKeys()
		command.Quarantine(data, f.Quarantine, time.Now())
		return nil
	})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.out, `%s now holds a new cluster with %d keys, whose only member is %s.
Start this node as before. It will refuse writes for %s, while earlier holders' leases run out.
Then empty the other nodes' data directories and start them as before: they will join it.
`, f.Data, keys, f.ID, f.Quarantine)
	return err
}

type restoreCommand struct {
	File    string       `arg:"" help:"File that lockserver backup wrote, or - for standard input."`
	Replace bool         `help:"If the directory holds data, move that aside inside it."`
	Node    refoundFlags `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context, term terminal) error {
	file := os.Stdin
	if c.File != standardStream {
		var err error
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	err := c.Node.refound(term, func(config cluster.Config, adjust func(*store.Store) error) error {
		return cluster.Restore(config, &watchedReader{ctx: ctx, from: file, progress: newProgress(term.err)}, c.Replace, adjust)
	})
	if errors.Is(err, cluster.ErrDirNotEmpty) {
		return fmt.Errorf("%w: choose another --data, or pass --replace to move it aside", err)
	}
	return err
}

// watchedReader shows progress, and stops when its context ends.
type watchedReader struct {
	ctx      context.Context
	from     io.Reader
	progress *progress
	total    byteSize
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.from.Read(p)
	r.total += byteSize(n)
	r.progress.printf("%s so far", r.total)
	return n, err
}
