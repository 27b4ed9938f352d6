package command

import (
	"errors"
	"runtime/debug"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// errWouldBlock is what a blocking pop returns when it finds nothing and may wait.
var errWouldBlock = errors.New("would block")

const errPanic limitError = "ERR internal error: the command was undone; see the leader's log"

// dispatch runs one command, for a pipeline, an EXEC or a script. An ordinary failure is undone here
// and is the reply. The error is errWouldBlock, or a limit, for which the caller undoes the step.
func (x *Executor) dispatch(spec *Spec, args []string) (reply resp.Value, err error) {
	defer func() {
		if x.logPanic(recover(), spec.Name) {
			reply, err = resp.Null, errPanic
		}
	}()
	start := x.store.Mark()
	reply, err = x.guarded(spec, args)
	if err == nil {
		x.announceExpiries()
		return reply, x.checkLimits(1 + len(reply.Elems) + workPerCopy*x.store.TakeCopied())
	}
	x.rollback(start)
	if failure, ok := errors.AsType[replyError](err); ok {
		return resp.Error(string(failure)), x.checkLimits(1)
	}
	return resp.Null, err
}

func (x *Executor) logPanic(cause any, in string) (panicked bool) {
	if cause != nil {
		x.config.Log.Error("undoing the work of a panic", "in", in, "cause", cause, "stack", string(debug.Stack()))
	}
	return cause != nil
}

// guarded runs the handler, within the rules that the row's flags ask for.
func (x *Executor) guarded(spec *Spec, args []string) (resp.Value, error) {
	switch {
	case spec.run == nil:
		return resp.Null, replyErrorf("ERR '%s' is not allowed here", spec.Name)
	case spec.Is(Admin) && !x.client.Admin:
		return resp.Null, replyError(NeedsAdmin(x.client.User, spec.Name).Str)
	case spec.Is(Write):
		if err := x.checkQuarantine(); err != nil {
			return resp.Null, err
		}
	}
	if x.notifier.classes&(newKeyEvents|missEvents) != 0 {
		x.noteAbsentKeys(spec, args)
	}
	if !spec.Is(DenyOOM) || x.config.MaxMemoryBytes == 0 || x.countsOn(spec, args) {
		return spec.run(x, args)
	}
	before := x.store.MemoryBytes()
	reply, err := spec.run(x, args)
	if err == nil {
		err = x.checkMemory(spec, args, before)
	}
	return reply, err
}

// lookup reads a key of the selected database that must be absent or of the given kind.
func (x *Executor) lookup(key string, kind store.Kind) (store.Value, error) {
	v := x.store.Lookup(x.db, key)
	if v.Exists() && v.Kind() != kind {
		return store.Value{}, errWrongType
	}
	return v, nil
}

func (x *Executor) exists(key string) bool { return x.store.Lookup(x.db, key).Exists() }

// length makes the handler of STRLEN, HLEN, LLEN, SCARD and ZCARD.
func length(kind store.Kind) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		v, err := x.lookup(args[1], kind)
		return resp.Int(v.Len()), err
	}
}

func bulkOrNull(s string, ok bool) resp.Value {
	if !ok {
		return resp.Null
	}
	return resp.Bulk(s)
}

// choose is a conditional expression. Both values are evaluated.
func choose[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}
