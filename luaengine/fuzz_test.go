package luaengine

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/resp"
)

// fuzzScript runs a script on two fuzzed strings. It may hit a limit but must not panic, and the
// checks that it makes with assert must hold.
func fuzzScript(f *testing.F, source string, seeds ...[2]string) {
	e := New(Limits{Work: 1_000_000, MemoryBytes: 16 << 20})
	script, err := e.Compile(source)
	require.NoError(f, err)
	for _, seed := range seeds {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		reply, err := e.Run(script, nil, []string{a, b}, resp.RESP2, echo)
		if err != nil {
			require.ErrorContains(t, err, " limit of ")
		}
		require.False(t, reply.IsError(), reply.Str)
	})
}

func FuzzSource(f *testing.F) {
	fuzzScript(f, `local chunk = loadstring(ARGV[1]) if chunk then pcall(chunk, ARGV[2], nil, 3) end`,
		[2]string{`local a,b=... for i=1,#a do b=(b or '')..a:sub(i,i) end return b%2`, "abc"},
		[2]string{`local function f(n,...) if n>0 then return f(n-1,n,...) end return {x=1,[2]=-n,...} end return f(3).x.y`},
		[2]string{`local t=setmetatable({},{__index=pcall,__call=next}) repeat t[1],t.a=t.b,t() until t.z while t do break end`},
		[2]string{`for k,v in coroutine.wrap(function() coroutine.yield(1,2) end) do xpcall(error,function() k=v end) end`},
		[2]string{"--[==[ x ]==] return '\\65\\\n', [[\r\n]], 0x1p-2, not 1 < 2 and -2^2"},
		[2]string{`local t={5,3,nil,1,[9]=2} table.insert(t,2,0) table.remove(t,1) pcall(table.sort,t) return table.concat(t),unpack(t,-1,9)`},
		[2]string{`local a do local f = function( end`},
		[2]string{`return bit.tohex(bit.rol(...,3),-4), math.random(2,1), tonumber(...,36), redis.call(...)`, "7"},
	)
}

func FuzzPattern(f *testing.F) {
	fuzzScript(f, `
		local subject, pattern = ARGV[1], ARGV[2]
		pcall(string.gsub, subject, pattern, pattern)
		pcall(function() for _ in subject:gmatch(pattern) do end end)
		local ok, same = pcall(string.gsub, subject, pattern, '%0')
		assert(not ok or same == subject)
		local ok, first, last = pcall(string.find, subject, pattern)
		assert(not (ok and first) or first >= 1 and first <= last + 1 and last <= #subject)`,
		[2]string{"key = value", "^(%w+)%s*=%s*(.-)$"}, [2]string{"f(a(b))", "%f[%a]()%a%b()"},
		[2]string{"abab", "(a?b)%1[^]%-a-]*"}, [2]string{"a", "[a-%]"}, [2]string{"\x00", "%b\x00"},
	)
}

func FuzzFormat(f *testing.F) {
	fuzzScript(f, `
		pcall(string.format, ARGV[1], ARGV[2], ARGV[2], ARGV[2])
		assert(loadstring(string.format('return %q', ARGV[2]))() == ARGV[2])
		local n = tonumber(ARGV[2])
		assert(not n or n ~= n or tonumber(string.format('%.17g', n)) == n)`,
		[2]string{"%-+08.3d %#x %c", "-12.5"}, [2]string{"%#.0e %#g %99.99f", "0x1p-1074"}, [2]string{"%5.2s %q %", "a\x00\r\n\""},
	)
}

func FuzzStruct(f *testing.F) {
	fuzzScript(f, `
		local format, data = ARGV[1], ARGV[2]
		pcall(struct.unpack, format, data, #data % 5 - 1)
		local packed, bytes = pcall(struct.pack, format, data, 1, -2, 3.5)
		local sized, size = pcall(struct.size, format)
		assert(not (packed and sized) or #bytes == size)`,
		[2]string{"Bc0I", "\x01a\x07\x00\x00\x00"}, [2]string{">!4 i3 x d h", "123"}, [2]string{"s c2 i0 I32", "a\x00bc"}, [2]string{"dc0", "\xff\xff\xff\xff\xff\xff\xff\xff"},
	)
}

func FuzzMsgpack(f *testing.F) {
	fuzzScript(f, `
		pcall(cmsgpack.unpack_limit, ARGV[1], #ARGV[2], #ARGV[2] % 3)
		local ok, value = pcall(cmsgpack.unpack, ARGV[1])
		if ok then assert(cmsgpack.unpack_one(cmsgpack.pack(value)) == -1) end
		assert(cmsgpack.unpack(cmsgpack.pack({k = ARGV[2]})).k == ARGV[2])
		local n = tonumber(ARGV[2])
		assert(not n or n ~= n or cmsgpack.unpack(cmsgpack.pack(n)) == n)`,
		[2]string{"\x93\x01\xa1a\x81\xc3\xcb\x3f\xf8\x00\x00\x00\x00\x00\x00", "-129"}, [2]string{"\xdf\xff\xff\xff\xff", "4294967296"}, [2]string{"\x81\xc0\xd9\x00", "0.1"},
	)
}

// FuzzJSON holds cjson against encoding/json: whatever it writes must be JSON.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e3,null,true],"b":{}}`, `"\ud83d\ude00\u0000\/"`, `[0x10,+1,nan]`, `"\`, `[[[`, "\"\x01\xff\""} {
		f.Add(seed)
	}
	e := New(Limits{})
	f.Fuzz(func(t *testing.T, text string) {
		reply, err := eval(e, `assert(cjson.decode(cjson.encode(ARGV[1])) == ARGV[1]) return {pcall(function() return cjson.encode(cjson.decode(ARGV[1])) end)}`, text)
		require.NoError(t, err)
		require.False(t, reply.IsError(), reply.Str)
		if decoded, result := reply.Elems[0].Int == 1, reply.Elems[1].Str; decoded {
			require.True(t, json.Valid([]byte(result)), result)
		} else if json.Valid([]byte(text)) {
			require.Regexp(t, "unicode escape|NaN or Inf|too many nested", result)
		}
	})
}
