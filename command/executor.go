package command

import (
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/luaengine"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// A pipeline stops after the command that passes one of these, so that other clients get their turn
// and entries stay small.
const (
	pipelineBytes = 1 << 20 // changes and replies
	pipelineTime  = 2 * time.Millisecond
)

// Config sets an executor's limits. The zero value has no memory limit and the default for the rest.
type Config struct {
	MaxMemoryBytes   int64 // of store.MemoryBytes
	ScriptCacheBytes int64 // of replicated script sources; DefaultScriptCacheBytes if zero
	Lua              luaengine.Limits
	Log              *slog.Logger // for panics; slog.Default if nil
}

// Executor runs requests on a store. Like the store, it is for one goroutine at a time. It keeps no
// replicated state of its own, so the store may be changed or replaced between calls.
//
// A step is what takes effect at one instant: a command of a pipeline (a script is one), or an EXEC.
type Executor struct {
	store    *store.Store
	config   Config
	locks    *locks.Tracker
	lua      *luaengine.Engine
	luaCall  luaengine.CallFunc
	compiled compiledScripts
	born     time.Time // elapsed times count from here, which takes one reading of the clock

	// These back the latest page of LOCK LIST, which is encoded before the next command runs.
	// Without them a long listing makes so much garbage that the collector holds up grants.
	pageRows, pageFields []resp.Value

	// The request under way.
	client       Client
	db           store.Space
	requestStart store.Mark
	args         []string
	encoded      []byte // one reply
	replies      []byte // all replies, each after its length
	notifier     notifier
	unawaited    bool

	// The step under way.
	stepStart   store.Mark
	stepReplies int // the length of replies when it began
	work        int
	mayBlock    bool
	blockFor    time.Duration
	script      scriptRun
}

// NewExecutor makes an executor for a store.
func NewExecutor(s *store.Store, config Config) *Executor {
	if config.ScriptCacheBytes == 0 {
		config.ScriptCacheBytes = DefaultScriptCacheBytes
	}
	if config.Log == nil {
		config.Log = slog.Default()
	}
	x := &Executor{store: s, config: config, locks: locks.NewTracker(s), lua: luaengine.New(config.Lua), born: time.Now()}
	x.luaCall = x.callFromScript
	x.lua.Log, x.lua.Allowed = x.logFromScript, x.allowedFromScript
	return x
}

// Execute runs a request and returns what DecodeReply reads. It calls now once before each step.
func (x *Executor) Execute(request string, now func() store.Time) []byte {
	d := decoder[string]{rest: request}
	x.client = decodeClient(&d)
	kind := requestKind(d.number())
	x.beginRequest()
	defer x.endRequest()
	switch {
	case d.bad || x.client.Database < 0 || x.client.Database >= store.Databases:
		return x.refuse(errMalformedRequest)
	case kind == pipelineRequest:
		return x.runPipeline(&d, now)
	case kind == transactionRequest:
		return x.runTransaction(&d, now)
	case kind == nodeRequest:
		return x.runNodeRequest(&d, now)
	default:
		return x.refuse(errMalformedRequest)
	}
}

// Awaited is false after a request that only deleted an unlock latch. Redisson sends that and goes on,
// often to its next lock, which would otherwise queue behind a commit of the deletion alone.
func (x *Executor) Awaited() bool { return !x.unawaited }

func deletesUnlockLatch(args []string) bool {
	return len(args) == 2 && is(args[0], "del") && strings.HasPrefix(args[1], unlockLatchPrefix)
}

const errMalformedRequest replyError = "ERR the leader cannot read this request; do all nodes run compatible versions?"

func (x *Executor) beginRequest() {
	x.db = store.Space(x.client.Database)
	x.requestStart, x.unawaited = x.store.Mark(), false
	x.notifier.classes, _ = parseEventClasses(Setting(x.store, SettingNotifications))
}

// endRequest lets go of the request, and of buffers that a large one has grown.
func (x *Executor) endRequest() {
	x.client, x.notifier = Client{}, notifier{}
	clear(x.args[:cap(x.args)])
	x.args, x.encoded, x.replies = reuse(x.args, 64), reuse(x.encoded, maxKeptBufferBytes), reuse(x.replies, maxKeptBufferBytes)
}

func reuse[T any](buffer []T, maxLen int) []T {
	if cap(buffer) > maxLen {
		return nil
	}
	return buffer[:0]
}

func (x *Executor) beginStep(now func() store.Time) {
	x.store.SetTime(now())
	x.store.TakeCopied() // not this step's doing
	x.stepStart, x.stepReplies = x.store.Mark(), len(x.replies)
	x.notifier.announced = x.stepStart
	x.locks.Begin(locks.Caller{Addr: x.client.Addr, Name: x.client.Name})
	x.work, x.mayBlock, x.script = 0, false, scriptRun{}
}

// endStep follows each step that was not undone. Notes on locks never change a step's result: if they
// fail, or do not fit in the entry, they alone are dropped.
func (x *Executor) endStep() {
	x.announceExpiries()
	notes := x.store.Mark()
	defer func() {
		if x.logPanic(recover(), "lock notes") || x.checkSize(0) != nil {
			x.rollback(notes)
		}
	}()
	x.locks.End(x.stepStart)
}

func (x *Executor) undoStep() {
	x.rollback(x.stepStart)
	x.replies = x.replies[:x.stepReplies]
}

func (x *Executor) rollback(to store.Mark) {
	x.store.Rollback(to)
	if x.notifier.announced.Revision() > to.Revision() {
		x.notifier.announced = to
	}
}

// nextCommand decodes a command into x.args.
func (x *Executor) nextCommand(d *decoder[string]) (ok bool) {
	x.args = d.texts(x.args[:0])
	return !d.bad && len(x.args) > 0
}

func (x *Executor) runPipeline(d *decoder[string], now func() store.Time) []byte {
	start := time.Since(x.born)
	for len(d.rest) > 0 {
		if !x.nextCommand(d) {
			return x.refuse(errMalformedRequest)
		}
		x.beginStep(now)
		x.mayBlock = true
		spec, err := x.runCommand(x.args)
		switch {
		case err == nil:
			x.endStep()
			x.unawaited = x.stepReplies == 0 && len(d.rest) == 0 && deletesUnlockLatch(x.args)
			if spec == watchSpec {
				return x.reply(Watching, x.store.Revision())
			}
		case errors.Is(err, errWouldBlock):
			return x.reply(WouldBlock, uint64(x.blockFor))
		case errors.Is(err, errTooLarge) && x.stepReplies > 0:
			x.undoStep() // it may fit in a request of its own
			return x.reply(Ran, 0)
		default:
			x.undoStep()
			x.appendReply(resp.Error(err.Error()))
		}
		if len(d.rest) > 0 && (x.store.BytesSince(x.requestStart)+len(x.replies) >= pipelineBytes || time.Since(x.born)-start >= pipelineTime) {
			break
		}
	}
	return x.reply(Ran, 0)
}

// runCommand runs a command that a client sent, and appends its reply. The error is errWouldBlock or
// a limit; with either there is no reply.
func (x *Executor) runCommand(args []string) (*Spec, error) {
	spec, reply := Resolve(args)
	if spec == nil {
		x.appendReply(reply)
		return nil, nil
	}
	reply, err := x.dispatch(spec, args)
	if err == nil {
		err = x.checkSize(reply.Bytes())
	}
	if err == nil {
		x.appendReply(reply)
	}
	return spec, err
}

func (x *Executor) appendReply(v resp.Value) {
	x.encoded = v.Append(x.encoded[:0], x.client.Protocol)
	x.replies = appendText(x.replies, x.encoded)
}

func (x *Executor) reply(outcome Outcome, detail uint64) []byte {
	return encodeReply(outcome, int(x.db), detail, x.replies)
}

// refuse undoes the whole request.
func (x *Executor) refuse(err error) []byte {
	x.rollback(x.requestStart)
	x.db, x.replies = store.Space(x.client.Database%store.Databases), x.replies[:0]
	x.appendReply(resp.Error(err.Error()))
	return x.reply(Refused, 0)
}
