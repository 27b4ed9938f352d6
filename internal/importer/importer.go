// Package importer copies keys from Redis into lockserver. It is a client of
// both, writes nothing to the source, and knows nothing of the server's internals.
package importer

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/store"
)

const (
	// pageKeys keys are read in one round trip.
	pageKeys = 200
	// chunkItems members, or chunkBytes of a string, are read at once.
	chunkItems = 500
	chunkBytes = 128 << 10
	// writeBytes is about how much one command or transaction carries to the target.
	writeBytes = 512 << 10
	// maxItemBytes is the largest member that fits a request of the default size.
	maxItemBytes = 15 << 20
	// maxStringBytes is the longest string that the target lets APPEND build.
	maxStringBytes = 32 << 20
)

// Importer copies one Redis server.
type Importer struct {
	Source redis.Conn
	// Target is nil for a dry run, which reads everything and writes nothing.
	Target redis.Conn
	// Replace overwrites keys that the target has. Otherwise they are refused.
	Replace bool
	// OnRefused is told of each key that is not copied.
	OnRefused func(database int, key, why string)
	// OnProgress is called after each page of keys.
	OnProgress func(Counts)

	counts Counts
	seed   maphash.Seed
}

// Counts says what became of the keys seen so far.
type Counts struct {
	Copied  int64
	Leased  int64 // of the copied keys, those with a TTL
	Refused int64
	Expired int64 // gone from the source before they were read
}

// refusal is why one key is not copied. Any other error ends the import.
type refusal string

func (r refusal) Error() string { return string(r) }

// Run copies the databases.
func (im *Importer) Run(ctx context.Context, databases []Database) (Counts, error) {
	im.seed = maphash.MakeSeed()
	for _, database := range databases {
		if err := im.copyDatabase(ctx, database); err != nil {
			return im.counts, fmt.Errorf("database %d: %w", database.Number, err)
		}
	}
	return im.counts, nil
}

// databaseCopy is the state of the walk over one database.
type databaseCopy struct {
	*Importer
	Database
	// copied holds the hashes of the keys written, because SCAN may return a key twice.
	copied map[uint64]struct{}
}

func (im *Importer) copyDatabase(ctx context.Context, database Database) error {
	if _, err := im.Source.Do("SELECT", database.Number); err != nil {
		return fromSource(err)
	}
	if im.Target != nil && database.Number < store.Databases {
		if _, err := im.Target.Do("SELECT", database.Number); err != nil {
			return fromTarget(err)
		}
	}
	c := &databaseCopy{Importer: im, Database: database, copied: map[uint64]struct{}{}}
	for cursor := firstCursor; ; {
		names, next, err := scanReply(redis.DoContext(im.Source, ctx, "SCAN", cursor, "COUNT", pageKeys))
		if err != nil {
			return fromSource(err)
		}
		if err := c.copyPage(ctx, names); err != nil {
			return err
		}
		im.OnProgress(im.counts)
		if cursor = next; cursor == firstCursor {
			return nil
		}
	}
}

// copyPage writes small keys in shared transactions, and each large one by itself.
func (c *databaseCopy) copyPage(ctx context.Context, names []string) error {
	keys, err := c.readPage(names)
	if err != nil {
		return err
	}
	var batch, large []*key
	batchBytes := 0
	for _, k := range keys {
		size := len(k.name) + sizeOf(k.items)
		if k.cursor != firstCursor || size > writeBytes {
			large = append(large, k)
			continue
		}
		batch, batchBytes = append(batch, k), batchBytes+size
		if batchBytes >= writeBytes {
			if err := c.commit(batch); err != nil {
				return err
			}
			batch, batchBytes = nil, 0
		}
	}
	if err := c.commit(batch); err != nil {
		return err
	}
	for _, k := range large {
		if err := c.settle(k, c.copyLarge(ctx, k)); err != nil {
			return err
		}
	}
	return nil
}

var errExpired = errors.New("the key is gone")

// settle counts a key that ran into a problem of its own, and returns any other error.
func (c *databaseCopy) settle(k *key, err error) error {
	if why, ok := errors.AsType[refusal](err); ok {
		c.counts.Refused++
		c.OnRefused(c.Number, k.name, string(why))
		return nil
	}
	if errors.Is(err, errExpired) {
		c.counts.Expired++
		return nil
	}
	return err
}

func (c *databaseCopy) noteCopied(k *key) {
	if c.wasCopied(k) {
		return
	}
	c.copied[maphash.String(c.seed, k.name)] = struct{}{}
	c.counts.Copied++
	if k.ttlMs != noTTL {
		c.counts.Leased++
	}
}

func (c *databaseCopy) wasCopied(k *key) bool {
	_, ok := c.copied[maphash.String(c.seed, k.name)]
	return ok
}

func sizeOf(items []string) (bytes int) {
	const framingBytes = 16
	for _, item := range items {
		bytes += len(item) + framingBytes
	}
	return bytes
}

func fromSource(err error) error { return fmt.Errorf("reading from Redis: %w", err) }
func fromTarget(err error) error { return fmt.Errorf("writing to lockserver: %w", err) }

// call is one command.
type call struct {
	name string
	args redis.Args
}

func newCall(name string, args ...any) call { return call{name, args} }

// pipeline runs the calls in one round trip. An error reply is returned as an error.
func pipeline(conn redis.Conn, calls ...call) ([]any, error) {
	if len(calls) == 0 {
		return nil, nil
	}
	for _, c := range calls {
		if err := conn.Send(c.name, c.args...); err != nil {
			return nil, err
		}
	}
	replies, err := redis.Values(conn.Do(""))
	if err != nil {
		return nil, err
	}
	return replies, firstError(replies)
}

func firstError(replies []any) error {
	for _, reply := range replies {
		if err, ok := reply.(redis.Error); ok {
			return err
		}
	}
	return nil
}
