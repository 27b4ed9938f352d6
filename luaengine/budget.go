package luaengine

import (
	"cmp"
	"fmt"
	"math"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// Limits bound one script. A zero field takes its default.
type Limits struct {
	SourceBytes int // length of the source
	Work        int // units of work in one run; a unit is about 10 ns
	MemoryBytes int // bytes allocated in one run, whether or not they are still in use
	Depth       int // nesting of the source, and of the reply
}

// DefaultLimits allow about 250 ms of work.
func DefaultLimits() Limits {
	return Limits{SourceBytes: 1 << 20, Work: 25_000_000, MemoryBytes: 128 << 20, Depth: 200}
}

func (l Limits) withDefaults() Limits {
	const deepest = 10_000 // far from the end of Go's stack
	d := DefaultLimits()
	return Limits{
		cmp.Or(l.SourceBytes, d.SourceBytes), cmp.Or(l.Work, d.Work),
		cmp.Or(l.MemoryBytes, d.MemoryBytes), min(cmp.Or(l.Depth, d.Depth), deepest),
	}
}

// Prices, in units of work and in bytes. An instruction costs one unit.
const (
	unit = 10 * time.Nanosecond

	builtinWork = 3   // to enter a function written in Go
	callWork    = 5   // to call a function from Go
	hashWork    = 10  // to add a key to a hash
	convertWork = 15  // to print or read a number
	commandWork = 100 // for redis.call, beside what the command charges
	errorWork   = 400 // to raise and catch an error
	compileWork = 20  // for each byte of loadstring

	scannedPerUnit = 4  // bytes that are looked at one by one
	copiedPerUnit  = 32 // bytes that are allocated, copied or hashed in bulk

	slotBytes            = 16
	stringBytes          = 16
	tableBytes           = 208
	firstKeyBytes        = 560 // gopher-lua's two maps, at their smallest
	keyBytes             = 160
	closureBytes         = 80
	upvalueBytes         = 200 // with its box
	replyBytes           = 64
	compiledBytesPerByte = 100
)

// budget is what the running script has used.
type budget struct {
	worked    int
	allocated int
	stopped   error // why the script must end

	untilAudit int       // instructions
	interval   int       // what untilAudit started from
	longest    int       // string so far, if over longString
	firstAudit time.Time // zero for a short script, which never reads the clock
}

// Charge bills the running script for a command: units of work, and bytes of memory. If that is
// more than the script has left, it stops once the call returns.
func (e *Engine) Charge(work, bytes int) {
	e.worked += work
	e.allocated += bytes
}

// Abort stops the running script, uncatchably, once the call returns. Run then returns err.
func (e *Engine) Abort(err error) {
	if e.stopped == nil {
		e.stopped = err
	}
}

// stop ends the script now.
func (e *Engine) stop(err error) {
	e.Abort(err)
	panic(err)
}

func (e *Engine) spend(work int) {
	if e.worked += work; e.worked > e.limits.Work {
		e.overworked()
	}
}

func (e *Engine) overworked() {
	e.stop(fmt.Errorf("ERR script passed its work limit of %d units and was undone; do less in each call", e.limits.Work))
}

// allocate bills for memory before it is taken.
func (e *Engine) allocate(size int) {
	if e.allocated += size; e.allocated > e.limits.MemoryBytes {
		e.stop(fmt.Errorf("ERR script passed its memory limit of %d bytes and was undone; do less in each call", e.limits.MemoryBytes))
	}
	e.spend(size / copiedPerUnit)
}

func (e *Engine) allocateString(length int) {
	e.allocate(stringBytes + length)
	e.noteLength(length)
}

func (e *Engine) scan(length int) { e.spend(length / scannedPerUnit) }

// meter counts instructions: gopher-lua asks its context for Done before each one.
type meter struct{ e *Engine }

func (m meter) Done() <-chan struct{} {
	if m.e.untilAudit--; m.e.untilAudit == 0 {
		m.e.audit()
	}
	return nil
}

func (meter) Err() error                  { return nil }
func (meter) Deadline() (time.Time, bool) { return time.Time{}, false }
func (meter) Value(any) any               { return nil }

const (
	auditInterval = 128
	auditWork     = 10
	longString    = 64 << 10
)

// patience is how long a script may run whatever the count says, in case some work is priced too low.
func (l Limits) patience() time.Duration {
	const times, least = 40, 10 * time.Second
	return max(time.Duration(min(l.Work, math.MaxInt32))*unit*times, least)
}

func (e *Engine) startBudget() {
	e.budget = budget{untilAudit: auditInterval, interval: auditInterval}
}

// audit bills the instructions since the last audit, at the price of the one that is next. Most cost
// one unit, but a few depend on their operands, and to look at each would double the cost of all.
// The intervals vary, but only with the count, so a script always stops at the same place.
func (e *Engine) audit() {
	e.spend(auditWork + e.interval*e.price())
	span := max(auditInterval/(1+e.longest/longString), 1)
	e.interval = 1 + span/2 + int(uint64(e.worked)*0x9e3779b97f4a7c15>>40)%span
	e.untilAudit = e.interval

	if e.firstAudit.IsZero() {
		e.firstAudit = time.Now()
	} else if took := time.Since(e.firstAudit); took > e.patience {
		e.stop(fmt.Errorf("ERR script ran for %s, far past its work limit, and was undone", took.Round(time.Second)))
	}
}

// noteLength makes audits more frequent once one comparison of strings could take long.
func (e *Engine) noteLength(length int) {
	if length > longString && length > e.longest {
		e.longest = length
		e.worked += e.interval - e.untilAudit
		e.interval, e.untilAudit = 1, 1
	}
}

// price is the work of the instruction that is about to run.
func (e *Engine) price() int {
	const longestChain = 100 // of __index tables
	site := e.frameAt(0).Site
	switch op, _, b, c := site.Decode(); op {
	case lua.OP_EQ, lua.OP_LT, lua.OP_LE:
		left, _ := site.Value(e.state, b).(lua.LString)
		right, _ := site.Value(e.state, c).(lua.LString)
		if op != lua.OP_EQ {
			return 1 + min(len(left), len(right))/8
		} else if len(left) == len(right) {
			return 1 + len(left)/128
		}
	case lua.OP_GETTABLE:
		links := 0
		for object := site.Value(e.state, b); links < longestChain && object.Type() == lua.LTTable; links++ {
			object = e.event(object, "__index")
		}
		return 1 + 2*links
	case lua.OP_CALL, lua.OP_TAILCALL, lua.OP_RETURN:
		if b == 0 {
			return 2 + e.state.GetTop() // these values were copied here, and will be again
		}
		return 2
	}
	return 1
}
