package luaengine

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/number"
	"github.com/lockserver/lockserver/resp"
)

func redisLibrary() library {
	return library{
		"call": redisCall, "pcall": redisPCall, "setresp": redisSetResp, "sha1hex": redisSHA1Hex,
		"error_reply": redisErrorReply, "status_reply": redisStatusReply, "log": redisLog,
		"acl_check_cmd": redisACLCheck, "set_repl": redisSetRepl,
		"replicate_commands": func(e *Engine) int { return e.pushBool(true) },
		"breakpoint":         func(e *Engine) int { return e.pushBool(false) }, // as outside Redis's debugger
		"debug":              func(*Engine) int { return 0 },
	}
}

const (
	logWarning   = 3
	replicateAll = 3
)

func redisConstants() constants {
	return constants{
		"LOG_DEBUG": lua.LNumber(0), "LOG_VERBOSE": lua.LNumber(1), "LOG_NOTICE": lua.LNumber(2), "LOG_WARNING": lua.LNumber(logWarning),
		"REPL_NONE": lua.LNumber(0), "REPL_AOF": lua.LNumber(1), "REPL_SLAVE": lua.LNumber(2), "REPL_REPLICA": lua.LNumber(2),
		"REPL_ALL":      lua.LNumber(replicateAll),
		"REDIS_VERSION": lua.LString("7.2.0"), "REDIS_VERSION_NUM": lua.LNumber(0x070200),
	}
}

// failRedis raises an error as the redis library does: as a table, with no position.
func (e *Engine) failRedis(message string) { e.raise(e.record("err", e.text(message))) }

// commandArgs fills e.args from the arguments, or else says what is wrong with them.
func (e *Engine) commandArgs() (problem string) {
	count := e.argCount()
	if count == 0 {
		return "ERR Please specify at least one argument for this redis lib call"
	}
	e.args = e.args[:0]
	for i := 1; i <= count; i++ {
		switch v := e.arg(i).(type) {
		case lua.LString:
			e.args = append(e.args, string(v))
			e.spend(builtinWork + len(v)/copiedPerUnit)
		case lua.LNumber:
			e.args = append(e.args, formatArgument(float64(v)))
			e.spend(convertWork)
		default:
			return "ERR Lua redis lib command arguments must be strings or integers"
		}
	}
	return ""
}

// formatArgument keeps all of a number's digits, unlike tostring.
func formatArgument(f float64) string {
	switch {
	case f == 0:
		return "0"
	case math.IsNaN(f):
		return number.Format(f)
	}
	return resp.FormatDouble(f)
}

func (e *Engine) runCommand() resp.Value {
	if problem := e.commandArgs(); problem != "" {
		return resp.Error(problem)
	}
	reply := e.call(e.args)
	if e.stopped != nil {
		e.stop(e.stopped)
	}
	e.worked += commandWork
	e.allocate(0) // looks at what the command charged
	return reply
}

func (e *Engine) mustRunCommand() resp.Value {
	reply := e.runCommand()
	if reply.IsError() {
		e.failRedis(reply.Str)
	}
	return reply
}

func redisCall(e *Engine) int {
	reply := e.mustRunCommand()
	return e.push(e.toLua(&reply))
}

// redisCallQuietly is redis.call as a statement, which need not convert the reply.
func redisCallQuietly(e *Engine) int {
	e.spend(len(e.mustRunCommand().Elems) * builtinWork)
	return 0
}

func redisPCall(e *Engine) int {
	reply := e.runCommand()
	return e.push(e.toLua(&reply))
}

func redisSetResp(e *Engine) int {
	if e.argCount() != 1 {
		e.failRedis("ERR redis.setresp() requires one argument.")
	}
	version, _ := e.toNumber(e.arg(1))
	if !(version >= 2 && version < 4) {
		e.failRedis("ERR RESP version must be 2 or 3.")
	}
	e.protocol = resp.Protocol(version)
	return 0
}

func redisSHA1Hex(e *Engine) int {
	if e.argCount() != 1 {
		e.failRedis("ERR wrong number of arguments")
	}
	s, _ := e.toText(e.arg(1))
	e.scan(128 + len(s))
	return e.push(e.text(SHA(s)))
}

// wrapReply pushes a table that holds the one argument, a string.
func (e *Engine) wrapReply(field string, edit func(string) string) int {
	s, ok := e.arg(1).(lua.LString)
	if !ok || e.argCount() != 1 {
		return e.push(e.record("err", lua.LString("ERR wrong number or type of arguments")))
	}
	e.scan(len(s))
	return e.push(e.record(field, e.text(edit(string(s)))))
}

func redisStatusReply(e *Engine) int { return e.wrapReply("ok", func(s string) string { return s }) }

func redisErrorReply(e *Engine) int {
	return e.wrapReply("err", func(s string) string {
		code, message, hasCode := strings.Cut(strings.TrimPrefix(untilNUL(s), "-"), " ")
		if !hasCode {
			code, message = "ERR", code
		}
		return code + " " + strings.Trim(message, "\r\n")
	})
}

func redisLog(e *Engine) int {
	const logWork = 2000 // a write to the log
	if e.argCount() < 2 {
		e.failRedis("ERR redis.log() requires two arguments or more.")
	}
	level, ok := e.toNumber(e.arg(1))
	if !ok {
		e.failRedis("ERR First argument must be a number (log level).")
	}
	if !(level > -1 && level < logWarning+1) {
		e.failRedis("ERR Invalid log level.")
	}
	var words []string
	for i := 2; i <= e.argCount(); i++ {
		if word, ok := e.toText(e.arg(i)); ok {
			e.spend(1 + len(word))
			words = append(words, word)
		}
	}
	if e.Log != nil {
		e.spend(logWork)
		e.Log(int(level), strings.Join(words, " "))
	}
	return 0
}

func redisACLCheck(e *Engine) int {
	if problem := e.commandArgs(); problem != "" {
		e.failRedis(problem)
	}
	if e.Allowed == nil {
		return e.pushBool(true)
	}
	allowed, err := e.Allowed(e.args)
	if err != nil {
		e.failRedis(err.Error())
	}
	return e.pushBool(allowed)
}

// redisSetRepl only checks its argument: every write is replicated.
func redisSetRepl(e *Engine) int {
	if e.argCount() != 1 {
		e.failRedis("ERR redis.set_repl() requires one argument.")
	}
	if flags, _ := e.toNumber(e.arg(1)); !(flags > -1 && flags < replicateAll+1) {
		e.failRedis("ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}
