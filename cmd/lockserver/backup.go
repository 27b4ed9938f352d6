package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/raftfsm"
)

// standardStream, as a file name, is standard input or output.
const standardStream = "-"

type backupCommand struct {
	File    string      `arg:"" help:"File to write, or - for standard output."`
	Replace bool        `help:"Overwrite the file if it exists."`
	Client  clientFlags `embed:"" group:"Connection"`
}

func (c *backupCommand) Run(ctx context.Context, term terminal) error {
	if c.File == standardStream {
		return c.download(ctx, term.out, term.err)
	}
	if info, err := os.Stat(c.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name a file, or - for standard output", c.File)
	} else if err == nil && !c.Replace {
		return fmt.Errorf("%s exists: choose another name, or pass --replace", c.File)
	}
	return writeWhole(c.File, func(w io.Writer) error { return c.download(ctx, w, term.err) })
}

// download reads the backup as a restore would while it writes it, so that a bad one is known now.
func (c *backupCommand) download(ctx context.Context, w, log io.Writer) error {
	conn, err := c.Client.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	source := &backupReader{conn: conn, progress: newProgress(log)}
	data, at, err := raftfsm.ReadSnapshot(io.TeeReader(source, w))
	if err != nil {
		return fmt.Errorf("the backup failed: %w", cmp.Or(ctx.Err(), source.err, err))
	}
	fmt.Fprintf(log, "Backed up and checked %d keys (%s) as of index %d.\n", data.UserKeys(), source.total, at.Index)
	return nil
}

// backupReader reads the chunks of RAFT BACKUP.
type backupReader struct {
	conn     redis.Conn
	progress *progress
	chunk    []byte
	total    byteSize
	ended    bool // asking again would begin another backup
	err      error
}

func (r *backupReader) Read(p []byte) (int, error) {
	for len(r.chunk) == 0 {
		if r.ended {
			return 0, cmp.Or(r.err, io.EOF)
		}
		r.chunk, r.err = redis.Bytes(r.conn.Do("RAFT", "BACKUP"))
		if r.ended = r.err != nil; errors.Is(r.err, redis.ErrNil) {
			r.err = nil
		}
		r.total += byteSize(len(r.chunk))
		r.progress.printf("%s so far", r.total)
	}
	n := copy(p, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}

// writeWhole makes a private file appear complete and synced, or not at all.
func writeWhole(path string, write func(io.Writer) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	partial, err := os.CreateTemp(dir.Name(), "."+filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := write(partial); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}
