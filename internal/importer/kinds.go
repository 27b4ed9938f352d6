package importer

import (
	"slices"
	"strconv"

	"github.com/gomodule/redigo/redis"
)

// firstCursor starts the reading of a key, and is returned when it has ended.
const firstCursor = "0"

// kind is how the values of one Redis type are read, a chunk at a time, and added to a key.
type kind struct {
	read func(name, cursor string) call
	// parse returns the chunk as arguments of write, and the next cursor.
	parse func(reply any, cursor string) (items []string, next string, err error)
	write string
	// width is how many arguments make one member.
	width int
}

var kinds = map[string]*kind{
	"string": {read: readRange("GETRANGE", chunkBytes), parse: parseString, write: "APPEND", width: 1},
	"list":   {read: readRange("LRANGE", chunkItems), parse: parseList, write: "RPUSH", width: 1},
	"set":    {read: readScan("SSCAN"), parse: parseScan, write: "SADD", width: 1},
	"hash":   {read: readScan("HSCAN"), parse: parseScan, write: "HSET", width: 2},
	"zset":   {read: readScan("ZSCAN"), parse: parseSortedSet, write: "ZADD", width: 2},
}

func readScan(command string) func(name, cursor string) call {
	return func(name, cursor string) call { return newCall(command, name, cursor, "COUNT", chunkItems) }
}

// readRange reads by offset: the cursor is how much has been read.
func readRange(command string, size int) func(name, cursor string) call {
	return func(name, cursor string) call { return newCall(command, name, cursor, offset(cursor)+size-1) }
}

func offset(cursor string) int {
	n, _ := strconv.Atoi(cursor) // written by nextOffset
	return n
}

func nextOffset(cursor string, got, asked int) string {
	if got < asked {
		return firstCursor
	}
	return strconv.Itoa(offset(cursor) + got)
}

func parseString(reply any, cursor string) ([]string, string, error) {
	text, err := redis.String(reply, nil)
	return []string{text}, nextOffset(cursor, len(text), chunkBytes), err
}

func parseList(reply any, cursor string) ([]string, string, error) {
	items, err := redis.Strings(reply, nil)
	return items, nextOffset(cursor, len(items), chunkItems), err
}

func parseScan(reply any, _ string) ([]string, string, error) { return scanReply(reply, nil) }

func parseSortedSet(reply any, _ string) ([]string, string, error) {
	items, next, err := scanReply(reply, nil)
	for pair := range slices.Chunk(items, 2) {
		slices.Reverse(pair) // ZADD takes the score first
	}
	return items, next, err
}

func scanReply(reply any, err error) ([]string, string, error) {
	values, err := redis.Values(reply, err)
	if err != nil {
		return nil, "", err
	}
	var next string
	var items []string
	_, err = redis.Scan(values, &next, &items)
	return items, next, err
}

// writes splits items into commands of about writeBytes.
func (k *kind) writes(name string, items []string) []call {
	var calls []call
	size := writeBytes
	for member := range slices.Chunk(items, k.width) {
		if size += sizeOf(member); size > writeBytes {
			calls, size = append(calls, newCall(k.write, name)), sizeOf(member)
		}
		last := &calls[len(calls)-1]
		last.args = last.args.AddFlat(member)
	}
	return calls
}
