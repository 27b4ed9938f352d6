package command

import (
	"github.com/lockserver/lockserver/luaengine"
	"github.com/lockserver/lockserver/store"
)

// DefaultScriptCacheBytes is room for tens of thousands of lock scripts.
const DefaultScriptCacheBytes = 32 << 20

// scriptsKey names the one hash of the Scripts space, from SHA-1 to source.
const scriptsKey = "sources"

func cachedScripts(s *store.Store) store.Value { return s.Peek(store.Scripts, scriptsKey) }

// ScriptCacheUse returns the number and size of the scripts that EVALSHA knows. It only reads.
func ScriptCacheUse(s *store.Store) (scripts int, bytes int64) {
	v := cachedScripts(s)
	if !v.Exists() {
		return 0, 0
	}
	return v.Len(), v.MemoryBytes()
}

// CachedScript returns the source that EVALSHA knows by a lower-case SHA-1, or "". It only reads.
func CachedScript(s *store.Store, sha string) string {
	source, _ := cachedScripts(s).Field(sha)
	return source
}

// cacheScript makes a script known to EVALSHA, unless the cache would pass limitBytes.
func (x *Executor) cacheScript(script *luaengine.Script, limitBytes int64) (cached bool) {
	v := cachedScripts(x.store)
	if v.Has(script.SHA) {
		return true
	}
	if v.MemoryBytes()+int64(len(script.Source)) > limitBytes {
		return false
	}
	x.store.SetField(store.Scripts, scriptsKey, script.SHA, script.Source)
	return true
}

// A compiled script takes some tens of times its source, and a few kilobytes at least.
const (
	maxCompiledScripts     = 2048
	maxCompiledSourceBytes = 2 << 20
)

// compiledScripts is this node's memo of Compile. It is keyed by source and says nothing of what
// EVALSHA knows, so no undo, flush or snapshot can make it wrong.
type compiledScripts struct {
	bySource    map[string]*luaengine.Script
	sourceBytes int
}

func (c *compiledScripts) add(script *luaengine.Script) {
	for source := range c.bySource { // in random order
		if len(c.bySource) < maxCompiledScripts && c.sourceBytes+len(script.Source) <= maxCompiledSourceBytes {
			break
		}
		delete(c.bySource, source)
		c.sourceBytes -= len(source)
	}
	if c.bySource == nil {
		c.bySource = map[string]*luaengine.Script{}
	}
	c.bySource[script.Source] = script
	c.sourceBytes += len(script.Source)
}

func (x *Executor) compile(source string) (*luaengine.Script, error) {
	if script := x.compiled.bySource[source]; script != nil {
		return script, nil
	}
	script, err := x.lua.Compile(source)
	x.work += len(source)
	if err != nil {
		return nil, replyError(err.Error())
	}
	x.compiled.add(script)
	return script, nil
}
