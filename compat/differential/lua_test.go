package differential

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

// luaPrelude gives the variables that luaGrammar uses, and try, which shows a function's results or
// its error exactly, with a table's keys in order.
const luaPrelude = `
local function show(v, depth)
  if type(v) == 'number' then return v ~= v and 'nan' or string.format('%.17g', v) end
  if type(v) == 'string' then return '"' .. v:gsub('%-nan', 'nan') .. '"' end
  if type(v) == 'boolean' then return tostring(v) end
  if type(v) ~= 'table' or depth > 3 then return type(v) end
  local parts = {}
  for k, item in pairs(v) do parts[#parts + 1] = show(k, depth + 1) .. '=' .. show(item, depth + 1) end
  table.sort(parts)
  return '{' .. table.concat(parts, ' ') .. '}'
end
local function all(...) return {n = select('#', ...), ...} end
local function try(f) return show(all(xpcall(f, function(e) return e end)), 0) end
local function id(...) return ... end
local meta = {__lt = function() return true end, __call = function(_, ...) return 'called', ... end,
  __index = function(_, k) return k end, __tostring = function() return 'object' end}
for _, event in ipairs{'add', 'sub', 'mul', 'div', 'mod', 'pow', 'unm', 'concat'} do
  meta['__' .. event] = function(a, b) return event .. type(a) .. type(b) end
end
local object, zero, none = setmetatable({}, meta), 0, nil
`

// luaGrammar maps a $word to its forms, one on each line. The first forms of each end the recursion.
// It leaves out what differences.md lists, such as the order of pairs and the last digit of math.sin.
var luaGrammar = map[string]string{
	"int": "1\n2\n3\n0\n-1\n-2\n5\n8\n31\n100\n255\n'2'\n2.7\n-100",
	"number": `$int
0.1
1e15
123456789012345678
1e-7
2^31
2^53
-2^63
1e300
0x10
65536
-129
.5
'010'
' 1e2 '
'0x1p4'
(1/zero)
($number + $number + zero)
(id($number) - $number + zero)
(id($number) * $number)
(id($number) / $number)
(id($number) % $number)
-id($number)
#$prefix
math.floor($number)
math.ceil($number)
math.abs($number)
math.fmod($number, $number)
math.max($number, $number)
math.min($number, $number, $int)
bit.$bitwise($int * 77777, $int)`,
	"bitwise": "band\nbor\nbxor\nlshift\nrshift\narshift\nrol\nror\nbnot\nbswap\ntobit",
	"prefix":  "('abc')\n($string)\n($list)",
	"string": `'hello world'
''
'a'
'aaa.b-c'
'x=1, y=22'
'(a(b))%'
'A\0b\200\n'
'12'
"]^$"
($string .. $string)
($string .. $number .. $string)
tostring($number)
($string):sub($int, $int)
($string):rep($int % 4)
($string):upper()
($string):lower()
($string):reverse()
(($string):gsub('$pattern', $replacement))
string.format('%$flags$width$precision$verb|', $number)
string.format('%$width$precision$textverb', $string)
table.concat($list, $string)
bit.tohex($int, $int)`,
	"flags":     "\n-\n+\n \n#\n0\n-+\n#0\n0 ",
	"width":     "\n1\n7\n20",
	"precision": "\n.\n.0\n.2\n.14\n.20",
	"verb":      "d\ni\nu\no\nx\nX\ne\nE\nf\ng\nG\nc\ns",
	"textverb":  "s\nq\nd\ny",
	"pattern":   "$item\n$item$item\n$item$pattern\n^$pattern\n$pattern$\n($pattern)$item\n$item($pattern)\n($item)%1",
	"item":      "$class\n$class*\n$class+\n$class-\n$class?\n()\n%b()\n%f[%w]\n%f[^a]\n$class$class\n$junk",
	"class":     "a\n.\n%a\n%d\n%s\n%w\n%W\n%p\n%l\n%u\n%x\n%c\n%z\n%.\nl\n[a-f]\n[^a]\n[%w-_]\n[]]\n[a-]\n[^%s=]",
	"junk":      "\n(\n)\n[\n%\n%2\n%f\n%b\n^\n*",
	"replacement": `'x'
'%0%0'
'<%1>'
'%2%%%-'
7
{a = 1, l = false, h = true}
string.upper
function(a, b) return b end`,
	"list": `{3, 1, 2}
{}
{'b', 'a', 'c', 'a'}
{5, 3, 8, 1, 9, 2, 7, 3, '4'}
{$number, $number, $int}
{$string, $string}
{1, unpack($list)}
{($string):byte(1, -1)}`,
	"data": "$number\n$string\ntrue\ncjson.null\n$list\n{[$string] = $data}\n{$data, $data}\n{[$int] = $data}",
	"json": `1
-0.5e1
"a"
"\\u00e9\\ud83d\\ude00\\n"
"\\ud83d"
"\\x"
null
true
tru
01
-
+1
nan
0x1F
1e999

"open
[$json]
[$json, $json]
[$json $json]
{"k": $json}
{"a": $json, "b": $json}
{$json: 1}
{"a" $json}
[$json`,
	"layout": "B\nb\nh\nH\ni\nI\nl\nL\nT\nd\nf\ns\nc\nc2\nc0\ni3\nI2\nx\n>$layout\n<$layout\n!4$layout\n!$layout\n$layout$layout\n$layout $layout\nBc0",
	"bytes":  "'\\$byte'\n'\\$byte\\$byte\\$byte'\n$bytes .. $bytes\n$string",
	"byte":   "1\n0\n127\n129\n146\n161\n192\n193\n195\n196\n202\n204\n205\n208\n209\n217\n220\n222\n255",
	"value": `$number
$string
nil
false
true
none
object
{}
id
($value $operator $value)
(not $value)
(-id($value))
(#id($value))
id($value)[$value]
id($value).field
(id($value)($value))
id($value and $value or $value)
id($value or $value)
type($value)`,
	"operator": "==\n~=\n<\n<=\n>\n>=\n+\n-\n..",
	"function": `string.len
string.sub
string.byte
string.char
string.find
string.format
table.insert
table.concat
table.maxn
math.floor
math.modf
math.frexp
math.ldexp
math.sqrt
tonumber
select
unpack
rawequal
rawget
assert
error
pcall
getmetatable
redis.sha1hex
redis.error_reply`,
	"expression": `$value
$number
$string
$function($value)
$function($value, $value)
$function($value, $int, $value)
tonumber($string, $int)
($string):find('$pattern', $int)
($string):find($string, $int, true)
($string):match('$pattern')
($string):gsub('$pattern', $replacement, $int)
(function() local t = {} for a, b in ($string):gmatch('$pattern') do t[#t + 1] = {a, b} end return t end)()
(function(t) table.sort(t) return t end)($list)
(function(t) table.sort(t, function(a, b) return a % 3 < b % 3 end) return t end)($list)
(function(t) return table.remove(t, $int), t end)($list)
(function(t) table.insert(t, $int, 'new') return t end)($list)
unpack($list, $int, $int)
select($int, unpack($list))
cjson.encode($data)
cjson.decode('$json')
cmsgpack.pack($data, $data)
cmsgpack.unpack(cmsgpack.pack($data))
cmsgpack.unpack_limit($bytes, $int, $int)
cmsgpack.unpack($bytes)
struct.pack('$layout', $number, $value, $int)
struct.unpack('$layout', $bytes .. 'abcdefgh\0', $int)
struct.size('$layout')
redis.call('echo', $number)`,

	// Edits of one table, which move keys between its array and its hash.
	"edits": "(function() local t, n = {$items}, 0 $edit $edit $edit $edit $edit $edit return t, n, t[1], t[4], table.maxn(t) end)()",
	"items": "\n1, 2, 3\n1, nil, 3\n[2] = 2, [4] = 4, a = 1\n1, [3] = 3, 2, nil",
	"key":   "1\n2\n3\n4\n5\n6\n0\n1.5\n'a'\n'b'\n1e9\ntrue",
	"edit": `t[$key] = $int;
t[$key] = nil;
t[$key], t[$key] = t[$key], $int;
for i = 6, 2, -1 do t[i] = i end
for k in pairs(t) do n = n + 1 if k ~= $key then t[k] = nil end end
for k in pairs(t) do n = n + 1 t[k] = n > 0 end
while next(t) do n = n + 1 t[next(t)] = nil end`,

	// Programs, which try the code generator on scopes, closures, jumps and lists of values.
	"program":  "(function(...) local a, b, c, t, fs = 1, 2, 3, {1, 2, x = 3}, {} $block for i, f in ipairs(fs) do fs[i] = {f(), f()} end return a, b, c, t, fs end)(7, 8)",
	"block":    "$statement;\n$statement; $block\n$statement; $statement; $block",
	"variable": "a\nb\nc",
	"target":   "$variable\nt.x\nt[1]\nt[2]",
	"term": `$variable
1
4
t.x
(...)
($term + $term)
($term - $variable * 2)
($variable * $term % 5)
($term % 3)
($condition and $term or $term)
(id($term, $term))
select('#', $terms)
#{$terms}
(function() $variable = $variable + 1 return $variable end)()`,
	"terms":     "$term\n$term, $term\n$term, ...\nid($term, $term)\n$term, $term, id($term)",
	"condition": "$term < $term\n$term == $term\n$term >= $term\nnone\n$term\nnot ($condition)\n($condition and $condition)\n($condition or $condition)",
	"statement": `$target = $term
$target, $target = $term, $terms
$variable, $target, $variable = $term, $term, $terms
local $variable = $term
local $variable, $variable = $term, $terms
fs[#fs + 1] = function() $variable = $variable + 1 return a, b, c end
fs[#fs + 1] = function() return function() return 1 end and $variable end
pcall(function(...) $block error('x') end, 9)
coroutine.wrap(function(...) $block coroutine.yield() a = 0 end)(6)
do $block end
if $condition then $block end
if $condition then $block elseif $condition then $block else $block end
for $variable = 1, $term % 3 do $block end
for $variable, $variable in ipairs{5, 6} do $block if $condition then break end end
do local n = 0 while n < 2 and $condition do n = n + 1; $block end end
do local n = 0 repeat n = n + 1; $block until n > 1 or $condition end`,
}

// luaExpand draws a text for a $word. Past a depth it takes only each word's first form.
func luaExpand(t *rapid.T, word string, depth int) string {
	forms := strings.Split(luaGrammar[word], "\n")
	if depth <= 0 {
		forms = forms[:1]
	}
	form := forms[luaPick(t, len(forms))]
	return luaWord.ReplaceAllStringFunc(form, func(inner string) string { return luaExpand(t, inner[1:], depth-1) })
}

// luaPick draws evenly from 0 to n-1. rapid favours small numbers, which would starve the later forms.
func luaPick(t *rapid.T, n int) int {
	const scatter = 7919
	return rapid.IntRange(0, 1000).Draw(t, "pick") * scatter % n
}

var luaWord = regexp.MustCompile(`\$[a-z]+`)

func TestLua(t *testing.T) {
	harness.Need(t, "redis-server")
	redis, lockserver := harness.StartRedis(t), harness.StartNode(t)
	for _, kind := range []struct {
		word           string
		depth, scripts int
	}{{"expression", 4, 30}, {"edits", 3, 5}, {"program", 7, 5}} {
		sources := rapid.Custom(func(t *rapid.T) string { return luaExpand(t, kind.word, kind.depth) })
		t.Run(kind.word, func(t *testing.T) {
			rapid.Check(t, func(t *rapid.T) {
				client := dialTwins(t, redis.Addr, lockserver.Addr, 2)
				for _, source := range rapid.SliceOfN(sources, kind.scripts, kind.scripts).Draw(t, "sources") {
					t.Log(source)
					client.send([]string{"EVAL", luaPrelude + "return try(function() return " + source + " end)", "0"})
					if reply := client.read(nil); reply.Kind != wire.Bulk {
						t.Fatalf("the script did not run: %v", reply)
					}
				}
			})
		})
	}
}

// TestLuaSyntax damages programs, and compares what the two parsers say.
func TestLuaSyntax(t *testing.T) {
	harness.Need(t, "redis-server")
	redis, lockserver := harness.StartRedis(t), harness.StartNode(t)
	junk := strings.Split("|\n|\r\n| |(|)|[|]]|[[|[=|'|.|..|...|,|=|~|e|1|--| end | local | return | function | break |{|}|:|;|\\|\x01", "|")
	damaged := rapid.Custom(func(t *rapid.T) string {
		source := "return " + luaExpand(t, rapid.SampledFrom([]string{"program", "expression"}).Draw(t, "word"), 4)
		at := luaPick(t, len(source))
		return source[:at] + junk[luaPick(t, len(junk))] + source[min(at+luaPick(t, 3), len(source)):]
	})
	rapid.Check(t, func(t *rapid.T) {
		client := dialTwins(t, redis.Addr, lockserver.Addr, 2)
		for _, source := range rapid.SliceOfN(damaged, 10, 10).Draw(t, "sources") {
			client.do("EVAL", "return select(2, loadstring(ARGV[1]))", "0", source)
		}
	})
}
