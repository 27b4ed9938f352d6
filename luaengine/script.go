package luaengine

import (
	"crypto/sha1" //nolint:gosec // Redis names scripts by SHA-1.
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lockserver/lockserver/luaengine/internal/codegen"
	"github.com/lockserver/lockserver/luaengine/internal/syntax"
)

// Flags are what a script declares on a first line such as "#!lua flags=no-writes".
type Flags uint8

// The flags of a script. The engine only reads them; its caller enforces them.
const (
	Shebang Flags = 1 << iota // the script has a "#!lua" line, with or without flags
	NoWrites
	AllowOOM
	AllowStale
	NoCluster
	AllowCrossSlotKeys
)

// Has reports whether flag is set.
func (f Flags) Has(flag Flags) bool { return f&flag != 0 }

var flagNames = map[string]Flags{
	"no-writes": NoWrites, "allow-oom": AllowOOM, "allow-stale": AllowStale,
	"no-cluster": NoCluster, "allow-cross-slot-keys": AllowCrossSlotKeys,
}

// Script is a compiled script. The engine keeps no list of them: drop one to free it.
type Script struct {
	SHA    string // of Source, in lower-case hex
	Source string // a copy, safe to keep
	Flags  Flags

	engine *Engine // whose globals main is linked to
	main   *lua.LFunction
}

// Compile compiles a script. The text of an error is the reply to send.
func (e *Engine) Compile(source string) (*Script, error) {
	if len(source) > e.limits.SourceBytes {
		return nil, fmt.Errorf("ERR script of %d bytes is over the source limit of %d bytes", len(source), e.limits.SourceBytes)
	}
	source = strings.Clone(source)
	flags, body, err := cutShebang(source)
	if err != nil {
		return nil, err
	}
	main, err := e.load(body, "@user_script")
	if err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %w", err)
	}
	return &Script{SHA: SHA(source), Source: source, Flags: flags, engine: e, main: main}, nil
}

// load compiles a chunk to a function.
func (e *Engine) load(source, chunkName string) (*lua.LFunction, error) {
	var proto *lua.FunctionProto
	chunk, err := syntax.Parse(source, e.limits.Depth)
	if err == nil {
		proto, err = codegen.Generate(chunk, chunkName, &e.runtime)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", shortName(chunkName, syntaxNameBytes), err)
	}
	return &lua.LFunction{Proto: proto}, nil
}

// The room that Lua gives a chunk's name in each kind of error.
const (
	syntaxNameBytes  = 80
	runtimeNameBytes = 60
)

// shortName is a chunk's name as error messages show it.
func shortName(chunkName string, room int) string {
	const decorationBytes = 17
	if strings.HasPrefix(chunkName, "@") || strings.HasPrefix(chunkName, "=") {
		return chunkName[1:min(len(chunkName), room)]
	}
	shown := chunkName[:min(len(chunkName), room-decorationBytes)]
	if end := strings.IndexAny(shown, "\r\n"); end >= 0 {
		shown = shown[:end]
	}
	if len(shown) < len(chunkName) {
		shown += "..."
	}
	return `[string "` + shown + `"]`
}

// SHA is the name under which Redis knows a script.
func SHA(source string) string {
	sum := sha1.Sum([]byte(source)) //nolint:gosec // See the import.
	return hex.EncodeToString(sum[:])
}

// cutShebang splits off a "#!" line. The body keeps that line's end, so line numbers stay right.
func cutShebang(source string) (flags Flags, body string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return 0, source, nil
	}
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return 0, "", errors.New("ERR Invalid script shebang")
	}
	words := strings.Fields(source[:end])
	if words[0] != "#!lua" {
		return 0, "", fmt.Errorf("ERR Unexpected engine in script shebang: %s", words[0])
	}
	flags = Shebang
	for _, word := range words[1:] {
		list, ok := strings.CutPrefix(word, "flags=")
		if !ok {
			return 0, "", fmt.Errorf("ERR Unknown lua shebang option: %s", word)
		}
		if list == "" {
			continue
		}
		for name := range strings.SplitSeq(list, ",") {
			flag, ok := flagNames[name]
			if !ok {
				return 0, "", fmt.Errorf("ERR Unexpected flag in script shebang: %s", name)
			}
			flags |= flag
		}
	}
	return flags, source[end:], nil
}
