package importer

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"
)

// stagingTTL clears away the half-written key of an import that was killed.
const stagingTTL = 10 * time.Minute

// commit makes the keys appear in the target, each whole and with its TTL, in one transaction.
func (c *databaseCopy) commit(keys []*key) (err error) {
	if c.Target != nil && len(keys) > 0 {
		if keys, err = c.transact(keys); err != nil {
			return fromTarget(err)
		}
	}
	for _, k := range keys {
		c.noteCopied(k)
	}
	return nil
}

func (c *databaseCopy) transact(keys []*key) (written []*key, err error) {
	if !c.Replace {
		if keys, err = c.watchAbsent(keys); err != nil {
			return nil, err
		}
	}
	calls := []call{newCall("MULTI")}
	for _, k := range keys {
		calls = append(calls, k.finalCalls()...)
	}
	replies, err := pipeline(c.Target, append(calls, newCall("EXEC"))...)
	if err != nil {
		return nil, err
	}
	results, ran := replies[len(replies)-1].([]any)
	if !ran {
		return nil, errors.New("another client wrote one of the keys meanwhile: keep applications off the target until the import ends")
	}
	return keys, firstError(results)
}

// watchAbsent returns the keys that the target lacks, and has the next
// transaction fail if that changes. One that it has may be a held lock.
func (c *databaseCopy) watchAbsent(keys []*key) ([]*key, error) {
	calls := []call{newCall("WATCH")}
	for _, k := range keys {
		calls[0].args = append(calls[0].args, k.name)
		calls = append(calls, newCall("EXISTS", k.name))
	}
	replies, err := pipeline(c.Target, calls...)
	if err != nil {
		return nil, err
	}
	var absent []*key
	for i, k := range keys {
		if replies[1+i] == int64(0) {
			absent = append(absent, k)
		} else if !c.wasCopied(k) {
			_ = c.settle(k, refusal("the target already has it (--replace overwrites)"))
		}
	}
	return absent, nil
}

func (k *key) finalCalls() []call {
	var calls []call
	switch {
	case k.staged != "":
		calls = []call{newCall("PERSIST", k.staged), newCall("RENAME", k.staged, k.name)}
	case k.kind == kinds["string"]:
		calls = []call{newCall("SET", k.name, k.items[0])}
	default:
		calls = slices.Insert(k.kind.writes(k.name, k.items), 0, newCall("DEL", k.name))
	}
	if k.ttlMs != noTTL {
		calls = append(calls, newCall("PEXPIRE", k.name, k.ttlMs+1)) // PTTL rounds down
	}
	return calls
}

// copyLarge builds a key under another name, so that no client sees half of it.
func (c *databaseCopy) copyLarge(ctx context.Context, k *key) (err error) {
	k.staged = "lockserver-import:" + rand.Text()
	if c.Target != nil {
		defer func() {
			if _, failed := c.Target.Do("DEL", k.staged); failed != nil && err == nil {
				err = fromTarget(failed)
			}
		}()
	}
	for {
		if err := c.stageChunk(k); err != nil {
			return fromTarget(err)
		}
		if k.cursor == firstCursor {
			return c.commit([]*key{k})
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		replies, err := pipeline(c.Source, k.chunkCalls()...)
		if err != nil {
			return fromSource(err)
		}
		if err := c.takeChunk(k, replies); err != nil {
			return err
		}
		c.OnProgress(c.counts)
	}
}

func (c *databaseCopy) stageChunk(k *key) error {
	if c.Target == nil {
		return nil
	}
	_, err := pipeline(c.Target, append(k.kind.writes(k.staged, k.items), newCall("PEXPIRE", k.staged, stagingTTL.Milliseconds()))...)
	return err
}
