package command

import (
	"math"
	"time"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// A blocking pop never waits here. It is one attempt, which the client's node repeats.

// parseTimeout reads the seconds for which a command may block.
func (x *Executor) parseTimeout(arg string) (time.Duration, error) {
	seconds, _, ok := readFloat(arg)
	ms := math.Ceil(seconds * 1000)
	switch {
	case !ok:
		return 0, replyError("ERR timeout is not a float or out of range")
	case ms < 0:
		return 0, replyError("ERR timeout is negative")
	case ms >= float64(math.MaxInt64-x.store.Time().WallMs()):
		return 0, replyError("ERR timeout is out of range")
	}
	const centuryMs = 100 * 365 * 24 * 3600 * 1000 // a Duration holds little more
	return time.Duration(min(ms, centuryMs)) * time.Millisecond, nil
}

// blocking makes a blocking command of an attempt, which replies null when it finds nothing. Inside
// MULTI and scripts that null is the reply. The timeout is the last argument.
func blocking(attempt handler) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		timeout, err := x.parseTimeout(args[len(args)-1])
		if err != nil {
			return resp.Null, err
		}
		reply, err := attempt(x, args[:len(args)-1])
		return x.orBlock(timeout, reply, err)
	}
}

func (x *Executor) orBlock(timeout time.Duration, reply resp.Value, err error) (resp.Value, error) {
	if err == nil && x.mayBlock && (reply.Kind == resp.KindNull || reply.Kind == resp.KindNullArray) {
		x.blockFor = timeout
		return resp.Null, errWouldBlock
	}
	return reply, err
}

// firstPresent returns the first of keys that exists, which must be of the given kind.
func (x *Executor) firstPresent(keys []string, kind store.Kind) (key string, found bool, err error) {
	for _, key := range keys {
		if v, err := x.lookup(key, kind); err != nil || v.Exists() {
			return key, err == nil, err
		}
	}
	return "", false, nil
}

// multiPop describes LMPOP or ZMPOP, which differ only in what they pop.
type multiPop struct {
	kind      store.Kind
	low, high string // the keywords for the two ends
	pop       func(x *Executor, key string, low bool, count int) []resp.Value
}

// multiPopRequest holds the arguments "numkeys key [key ...] end [COUNT count]".
type multiPopRequest struct {
	keys  []string
	low   bool
	count int
}

func (m multiPop) parse(args []string) (r multiPopRequest, err error) {
	keyCount, err := parseAtLeast(args[0], 1, errNoKeyCount)
	if err != nil {
		return r, err
	}
	if keyCount >= len(args)-1 {
		return r, errSyntax
	}
	end, options := args[1+keyCount], args[2+keyCount:]
	r = multiPopRequest{keys: args[1 : 1+keyCount], low: is(end, m.low), count: 1}
	if !r.low && !is(end, m.high) {
		return r, errSyntax
	}
	if len(options) >= 2 && is(options[0], "count") {
		r.count, err = parseAtLeast(options[1], 1, "ERR count should be greater than 0")
		options = options[2:]
	}
	if err == nil && len(options) > 0 {
		err = errSyntax
	}
	return r, err
}

func (m multiPop) attempt(x *Executor, r multiPopRequest) (resp.Value, error) {
	key, found, err := x.firstPresent(r.keys, m.kind)
	if !found {
		return resp.NullArray, err
	}
	return resp.Array(resp.Bulk(key), resp.Array(m.pop(x, key, r.low, r.count)...)), nil
}

func (m multiPop) run(x *Executor, args []string) (resp.Value, error) {
	r, err := m.parse(args[1:])
	if err != nil {
		return resp.Null, err
	}
	return m.attempt(x, r)
}

func (m multiPop) runBlocking(x *Executor, args []string) (resp.Value, error) {
	r, err := m.parse(args[2:])
	if err != nil {
		return resp.Null, err
	}
	timeout, err := x.parseTimeout(args[1])
	if err != nil {
		return resp.Null, err
	}
	reply, err := m.attempt(x, r)
	return x.orBlock(timeout, reply, err)
}
