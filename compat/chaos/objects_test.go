package chaos

import (
	"cmp"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/lockserver/lockserver/compat/chaos/check"
	"github.com/lockserver/lockserver/compat/wire"
)

// The clients of an object move to a new key after opsPerKey operations. Each unknown outcome can
// double Porcupine's search, and so counts as many.
const (
	opsPerKey     = 200
	unknownWeight = 25
)

// object is a kind of key: its model, and the commands for each verb. Leases last an hour here, as
// the models have no time; the lease checker has its own keys.
type object struct {
	name     string
	model    check.Object
	commands map[check.Verb]command
}

// command gives a pipeline, whose last reply counts.
type command func(key, owner string) [][]string

func script(source string) command {
	return func(key, owner string) [][]string { return [][]string{{"EVAL", source, "1", key, owner}} }
}

func plain(name string) command {
	return func(key, _ string) [][]string { return [][]string{{name, key}} }
}

// addInTwoSteps shows a transaction that is applied in part.
func addInTwoSteps(key, _ string) [][]string {
	half := []string{"INCRBY", key, strconv.Itoa(check.ReleaseStep / 2)}
	return [][]string{{"MULTI"}, half, half, {"EXEC"}}
}

var (
	reentrantLock = &object{"reentrant", check.ReentrantLock, map[check.Verb]command{
		check.Acquire: script(`
			if redis.call('exists', KEYS[1]) == 1 and redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return nil end
			local holds = redis.call('hincrby', KEYS[1], ARGV[1], 1)
			redis.call('pexpire', KEYS[1], 3600000)
			return holds`),
		check.Release: script(`
			if redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return nil end
			local holds = redis.call('hincrby', KEYS[1], ARGV[1], -1)
			if holds == 0 then redis.call('del', KEYS[1]) end
			return holds`),
		check.Read: script(`
			local fields = redis.call('hgetall', KEYS[1])
			return #fields > 0 and table.concat(fields, ' ')`),
	}}
	plainLock = &object{"setnx", check.PlainLock, map[check.Verb]command{
		check.Acquire: func(key, owner string) [][]string { return [][]string{{"SET", key, owner, "NX", "PX", "3600000"}} },
		check.Release: script(`return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1])`),
		check.Read:    plain("GET"),
	}}
	readNumber = script(`return redis.call('get', KEYS[1]) or 0`)
	semaphore  = &object{"semaphore", check.Semaphore, map[check.Verb]command{
		check.Acquire: script(fmt.Sprintf(`return tonumber(redis.call('get', KEYS[1]) or 0) < %d and redis.call('incr', KEYS[1])`, check.Permits)),
		check.Release: script(`return tonumber(redis.call('get', KEYS[1]) or 0) > 0 and redis.call('decr', KEYS[1])`),
		check.Read:    readNumber,
	}}
	counter = &object{"counter", check.Counter, map[check.Verb]command{
		check.Acquire: plain("INCR"),
		check.Release: addInTwoSteps,
		check.Read:    readNumber,
	}}
	objects = []*object{reentrantLock, plainLock, semaphore, counter}
)

type objectKey struct {
	object     *object
	generation int64
}

func (k objectKey) String() string { return fmt.Sprintf("%s-%d", k.object.name, k.generation) }

// use sends random operations. sent counts those of all clients of the object.
func (c *client) use(o *object, sent *atomic.Int64) {
	// More releases than acquires, so that a reentrant lock changes hands.
	verbs := []check.Verb{check.Acquire, check.Acquire, check.Release, check.Release, check.Release, check.Read}
	for c.rest(pace) {
		switch c.operate(objectKey{o, sent.Load() / opsPerKey}, verbs[c.random.IntN(len(verbs))]) {
		case served:
			sent.Add(1)
		case unknown, unexpected:
			sent.Add(unknownWeight)
		case notApplied:
		}
	}
}

func (c *client) operate(key objectKey, verb check.Verb) outcome {
	op := check.Op{Client: c.number, Verb: verb, Owner: "client" + strconv.Itoa(c.number)}
	reply, span, result := c.doAll(key.object.commands[verb](key.String(), op.Owner))
	if result == notApplied || result != served && verb == check.Read {
		return notApplied
	}
	if op.Span, op.Unknown = span, result != served; !op.Unknown {
		op.Reply = modelReply(reply)
	}
	c.record(func() { c.histories[key] = append(c.histories[key], op) })
	return result
}

func modelReply(reply wire.Reply) string {
	switch {
	case reply.Kind == wire.Nil:
		return check.No
	case len(reply.Elems) > 0:
		return modelReply(reply.Elems[len(reply.Elems)-1])
	}
	return cmp.Or(reply.Text, reply.String())
}

// readAllKeys ends each history with a read, which shows whether its last writes have lasted.
func (l *load) readAllKeys(addr string) {
	for key, history := range l.histories {
		op := check.Op{Client: l.spawned, Verb: check.Read, Span: check.Span{Call: l.now()}}
		op.Reply = modelReply(insist(l.t, addr, key.object.commands[check.Read](key.String(), "")[0]...))
		op.Return = l.now()
		l.histories[key] = append(history, op)
	}
}
