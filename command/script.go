package command

import (
	"context"
	"log/slog"
	"strings"

	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/luaengine"
	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() {
	scriptKeys := KeyRange{CountAt: 2}
	register("scripting",
		row("eval", -3, NoScript, scriptKeys, eval(false)),
		row("eval_ro", -3, NoScript|ReadOnly, scriptKeys, eval(true)),
		row("evalsha", -3, NoScript, scriptKeys, evalsha(false)),
		row("evalsha_ro", -3, NoScript|ReadOnly, scriptKeys, evalsha(true)),
		container("script"),
		row("script|load", 3, NoScript, noKeys, scriptLoad),
		row("script|exists", -3, NoScript, noKeys, scriptExists),
		row("script|flush", -2, NoScript|Admin, noKeys, scriptFlush),
		row("script|kill", 2, NoScript, noKeys, scriptKill),
		row("script|help", 2, 0, noKeys, help("script")),
	)
}

const (
	shaHexDigits = 40
	// luaWorkPerElement converts the executor's unit of work to the engine's.
	luaWorkPerElement = 8

	errNoScript replyError = "NOSCRIPT No matching script. Please use EVAL."
)

// scriptRun is the state of the script under way.
type scriptRun struct{ running, readOnly bool }

func eval(readOnly bool) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		keys, argv, err := splitScriptArguments(args)
		if err != nil {
			return resp.Null, err
		}
		script, err := x.compile(args[1])
		if err != nil {
			return resp.Null, err
		}
		// EVAL may fill only half of the cache, so that generated scripts leave room for SCRIPT LOAD.
		x.cacheScript(script, x.config.ScriptCacheBytes/2)
		return x.runScript(script, keys, argv, readOnly)
	}
}

func evalsha(readOnly bool) handler {
	return func(x *Executor, args []string) (resp.Value, error) {
		if len(args[1]) != shaHexDigits {
			return resp.Null, errNoScript
		}
		keys, argv, err := splitScriptArguments(args)
		if err != nil {
			return resp.Null, err
		}
		source, ok := cachedScripts(x.store).Field(strings.ToLower(args[1]))
		if !ok {
			return resp.Null, errNoScript
		}
		script, err := x.compile(source)
		if err != nil {
			return resp.Null, err
		}
		return x.runScript(script, keys, argv, readOnly)
	}
}

func splitScriptArguments(args []string) (keys, argv []string, err error) {
	count, err := parseInt(args[2])
	switch rest := args[3:]; {
	case err != nil:
		return nil, nil, err
	case count > int64(len(rest)):
		return nil, nil, errKeyCount
	case count < 0:
		return nil, nil, replyError("ERR Number of keys can't be negative")
	default:
		return rest[:count], rest[count:], nil
	}
}

// runScript returns a script's own error as the reply, so that its writes stay.
func (x *Executor) runScript(script *luaengine.Script, keys, argv []string, readOnly bool) (resp.Value, error) {
	noWrites := script.Flags.Has(luaengine.NoWrites)
	if readOnly && script.Flags.Has(luaengine.Shebang) && !noWrites {
		return resp.Error("ERR Can not execute a script with write flag using *_ro command."), nil
	}
	db, start, workBefore := x.db, x.store.Mark(), x.work
	x.locks.BeginScript(locks.Script{Space: db, Keys: keys, Argv: argv})
	x.script, x.mayBlock = scriptRun{running: true, readOnly: readOnly || noWrites}, false
	reply, err := x.lua.Run(script, keys, argv, x.client.Protocol, x.luaCall)
	x.script, x.db = scriptRun{}, db
	// A script has a budget of its own, which may be larger; this bounds an EXEC of many.
	x.work = workBefore + min(x.lua.Spent()/luaWorkPerElement, maxWork/2)
	if err != nil {
		return resp.Null, limitError(err.Error())
	}
	x.locks.EndScript(start, reply.Kind == resp.KindNull)
	return reply, nil
}

// callFromScript is redis.call.
func (x *Executor) callFromScript(args []string) resp.Value {
	spec, known := find(args)
	switch {
	case !known:
		if reply, refused := refusal(args[0]); refused {
			return reply
		}
		// Not "ERR unknown command": Redisson takes that to be about EVALSHA, and retries for ever.
		return resp.Error("ERR Unknown Redis command called from script")
	case !spec.accepts(len(args)):
		return resp.Error("ERR Wrong number of args calling Redis command from script")
	case spec.Is(NoScript) || !spec.Executable():
		return resp.Error("ERR This Redis command is not allowed from script")
	case x.script.readOnly && spec.Is(Write|replicates):
		return resp.Error("ERR Write commands are not allowed from read-only scripts.")
	}
	start, workBefore := x.store.Mark(), x.work
	reply, err := x.dispatch(spec, args)
	if err != nil {
		x.lua.Abort(err)
		return resp.Error(err.Error())
	}
	x.lua.Charge((x.work-workBefore+len(x.store.Since(start))*workPerChange)*luaWorkPerElement, x.store.BytesSince(start))
	x.work = workBefore // the script's budget has paid for it
	return reply
}

// logFromScript is redis.log.
func (x *Executor) logFromScript(level int, message string) {
	const shownBytes = 1024
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}
	x.config.Log.Log(context.Background(), levels[level], "a script logged", "text", message[:min(len(message), shownBytes)])
}

// allowedFromScript is redis.acl_check_cmd.
func (x *Executor) allowedFromScript(args []string) (bool, error) {
	spec, known := find(args)
	if !known {
		return false, replyError("ERR Invalid command passed to redis.acl_check_cmd()")
	}
	return x.client.Admin || !spec.Is(Admin), nil
}

// scriptLoad works at the memory limit, as Redisson may need it to release a lock.
func scriptLoad(x *Executor, args []string) (resp.Value, error) {
	script, err := x.compile(args[2])
	if err != nil {
		return resp.Null, err
	}
	if !x.cacheScript(script, x.config.ScriptCacheBytes) {
		return resp.Null, replyErrorf("ERR the script cache is full (%d bytes); use EVAL, or empty it with SCRIPT FLUSH", x.config.ScriptCacheBytes)
	}
	return resp.Bulk(script.SHA), nil
}

func scriptExists(x *Executor, args []string) (resp.Value, error) {
	cached := cachedScripts(x.store)
	return replyEach(args[2:], func(sha string) resp.Value { return resp.Flag(cached.Has(strings.ToLower(sha))) }), nil
}

func scriptFlush(x *Executor, args []string) (resp.Value, error) {
	if !isFlushMode(args[2:]) {
		return resp.Null, replyError("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	x.store.Flush(store.Scripts)
	return resp.OK, nil
}

// scriptKill never finds a script to kill: commands run one at a time, and a budget ends each script.
func scriptKill(*Executor, []string) (resp.Value, error) {
	return resp.Null, replyError("NOTBUSY No scripts in execution right now.")
}
