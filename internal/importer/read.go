package importer

import (
	"fmt"
	"slices"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/store"
)

// The replies of PTTL that are not a time.
const (
	noTTL = -1
	noKey = -2
)

// key is a key of the source, with the chunk of it that was read last.
type key struct {
	name   string
	kind   *kind
	items  []string
	cursor string // of the next chunk
	ttlMs  int64  // read after the chunk, and so before the write: the copy's lease never ends sooner
	staged string // the key of the target that holds the contents of a large key
}

// readPage returns the keys that can be copied, each with its first chunk.
func (c *databaseCopy) readPage(names []string) ([]*key, error) {
	var calls []call
	for _, name := range names {
		calls = append(calls, newCall("TYPE", name))
	}
	types, err := pipeline(c.Source, calls...)
	if err != nil {
		return nil, fromSource(err)
	}
	var typed []*key
	calls = nil
	for i, name := range names {
		typeName, _ := types[i].(string)
		k := &key{name: name, kind: kinds[typeName], cursor: firstCursor}
		if problem := c.checkType(k, typeName); problem != nil {
			_ = c.settle(k, problem) // always the key's own
			continue
		}
		typed, calls = append(typed, k), append(calls, k.chunkCalls()...)
	}
	replies, err := pipeline(c.Source, calls...)
	if err != nil {
		return nil, fromSource(err)
	}
	var keys []*key
	for i, k := range typed {
		if err := c.takeChunk(k, replies[2*i:]); err == nil {
			keys = append(keys, k)
		} else if err := c.settle(k, err); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func (c *databaseCopy) checkType(k *key, typeName string) error {
	switch {
	case typeName == "none":
		return errExpired
	case c.Number >= store.Databases:
		return refusal(fmt.Sprintf("lockserver has databases 0 to %d", store.Databases-1))
	case k.kind == nil:
		return refusal(fmt.Sprintf("its type, %q, is not supported", typeName))
	}
	return nil
}

func (k *key) chunkCalls() []call {
	return []call{k.kind.read(k.name, k.cursor), newCall("PTTL", k.name)}
}

// takeChunk reads the replies to chunkCalls.
func (c *databaseCopy) takeChunk(k *key, replies []any) (err error) {
	from := k.cursor
	if k.items, k.cursor, err = k.kind.parse(replies[0], k.cursor); err != nil {
		return fromSource(err)
	}
	if k.ttlMs, err = redis.Int64(replies[1], nil); err != nil {
		return fromSource(err)
	}
	if k.ttlMs == noKey {
		return errExpired
	}
	if k.kind == kinds["string"] && offset(from)+len(k.items[0]) > maxStringBytes {
		return refusal(fmt.Sprintf("it is a string of more than %d MiB", maxStringBytes>>20))
	}
	for member := range slices.Chunk(k.items, k.kind.width) {
		if len(k.name)+sizeOf(member) > maxItemBytes {
			return refusal(fmt.Sprintf("its name and one of its members are larger than %d MiB", maxItemBytes>>20))
		}
	}
	if c.HasFieldTTLs && k.kind == kinds["hash"] && len(k.items) > 0 {
		return c.checkFieldTTLs(k)
	}
	return nil
}

// checkFieldTTLs refuses a hash whose fields expire: in a copy they would stay for ever.
func (c *databaseCopy) checkFieldTTLs(k *key) error {
	args := redis.Args{k.name, "FIELDS", len(k.items) / 2}
	for pair := range slices.Chunk(k.items, 2) {
		args = append(args, pair[0])
	}
	ttls, err := redis.Int64s(c.Source.Do("HPTTL", args...))
	if err != nil {
		return fromSource(err)
	}
	if slices.ContainsFunc(ttls, func(ttl int64) bool { return ttl != noTTL }) {
		return refusal("its fields have TTLs of their own, which are not supported")
	}
	return nil
}
