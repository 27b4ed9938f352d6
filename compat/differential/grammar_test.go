package differential

import (
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A form is a command's syntax: a word from vocabulary stands for any of its values, [a|b c] is an
// optional choice and (a|b) a required one.
//
// Nothing here is random or expires during a run. Lexical ranges are defined only where all scores
// are equal, so they have a key of their own.
var forms = map[string][]string{
	"strings": {
		"SET $string $value [NX|XX] [GET] [EX $lease|PXAT $deadline|KEEPTTL]", "SET $string $value",
		"GET $string", "GETSET $string $value", "GETDEL $string", "SETNX $string $value",
		"GETEX $string [PERSIST|PX $lease|PXAT $deadline]", "(SETEX|PSETEX) $string $lease $value",
		"MGET $string $key", "(MSET|MSETNX) $string $value [$string $value]",
		"(INCR|DECR) $string", "(INCRBY|DECRBY) $string $integer", "INCRBYFLOAT $string $float",
		"APPEND $string $value", "STRLEN $string", "(GETRANGE|SUBSTR) $string $index $index", "SETRANGE $string $count $value",
		"LCS $string $string [LEN|IDX] [MINMATCHLEN $count] [WITHMATCHLEN]",
	},
	"hashes": {
		"(HSET|HMSET) $hash $member $value [$member $value]", "HSETNX $hash $member $value",
		"(HGET|HEXISTS|HSTRLEN) $hash $member", "(HMGET|HDEL) $hash $member [$member]", "HLEN $hash",
		"(HGETALL|HKEYS|HVALS) $hash", "HINCRBY $hash $member $integer", "HINCRBYFLOAT $hash $member $float",
		"HSCAN $hash 0 [MATCH $pattern] [COUNT $count]",
	},
	"lists": {
		"(LPUSH|RPUSH) $list $member $member [$member $member]", "(LPUSH|RPUSH|LPUSHX|RPUSHX) $list $member",
		"(LPOP|RPOP) $list [$count]", "LLEN $list", "(LRANGE|LTRIM) $list $index $index", "LINDEX $list $index",
		"(LSET|LREM) $list $index $member", "LINSERT $list (BEFORE|AFTER) $member $member",
		"LPOS $list $member [RANK $index] [COUNT $count] [MAXLEN $count]", "RPOPLPUSH $list $list",
		"LMOVE $list $list (LEFT|RIGHT) (LEFT|RIGHT)", "LMPOP 2 $list $list (LEFT|RIGHT) [COUNT $count]",
		"SORT $list [ALPHA] [DESC] [LIMIT $index $index] [GET #] [GET s*] [STORE $list]",
	},
	"sets": {
		"SADD $set $member $member [$member]", "(SADD|SREM|SMISMEMBER) $set $member [$member]",
		"(SCARD|SMEMBERS) $set", "SISMEMBER $set $member", "SMOVE $set $set $member",
		"(SUNION|SINTER|SDIFF) $set [$set] [$set]", "(SUNIONSTORE|SINTERSTORE|SDIFFSTORE) $set $set [$set]",
		"SINTERCARD 2 $set $set [LIMIT $count]", "SSCAN $set 0 [MATCH $pattern] [COUNT $count]", "SORT_RO $set ALPHA [DESC]",
	},
	"sorted sets": {
		"ZADD $zset $score $member $score $member $score $member", "ZADD $zset [NX|XX] [GT|LT] [CH] [INCR] $score $member",
		"ZINCRBY $zset $score $member", "ZCARD $zset", "ZSCORE $zset $member", "(ZMSCORE|ZREM) $zset $member [$member]",
		"(ZRANK|ZREVRANK) $zset $member [WITHSCORE]", "(ZRANGE|ZREVRANGE) $zset $index $index [WITHSCORES]",
		"(ZRANGEBYSCORE|ZREVRANGEBYSCORE) $zset $bound $bound [WITHSCORES] [LIMIT $index $index]",
		"ZRANGE $zset $bound $bound BYSCORE [REV] [LIMIT $index $index] [WITHSCORES]",
		"ZRANGESTORE $zset $zset ($index $index|$bound $bound BYSCORE [LIMIT $count $index]) [REV]",
		"(ZCOUNT|ZREMRANGEBYSCORE) $zset $bound $bound", "ZREMRANGEBYRANK $zset $index $index",
		"(ZPOPMIN|ZPOPMAX) $zset [$count]", "ZMPOP 2 $zset $zset (MIN|MAX) [COUNT $count]",
		"(ZUNION|ZINTER) 2 $zset ($zset|$set) [WEIGHTS $float $float] [AGGREGATE (SUM|MIN|MAX)] [WITHSCORES]",
		"(ZUNIONSTORE|ZINTERSTORE) $zset 2 $zset $zset [WEIGHTS $float $float] [AGGREGATE (SUM|MIN|MAX)]",
		"ZDIFF 2 $zset $zset [WITHSCORES]", "ZDIFFSTORE $zset 2 $zset $zset", "ZINTERCARD 2 $zset $zset [LIMIT $count]",
	},
	"lexical ranges": {
		"ZADD lex 0 $member 0 $member", "(ZRANGEBYLEX|ZREVRANGEBYLEX) lex $lex $lex [LIMIT $count $index]",
		"ZRANGE lex $lex $lex BYLEX [REV]", "(ZLEXCOUNT|ZREMRANGEBYLEX) lex $lex $lex",
	},
	"keys": {
		"(DEL|UNLINK|EXISTS|TOUCH) $key [$key]", "(TYPE|PERSIST|PEXPIRETIME) $key", "(RENAME|RENAMENX) $key $key",
		"COPY $key $key [DB $database] [REPLACE]", "MOVE $key $database", "SELECT $database", "SWAPDB $database $database",
		"(EXPIRE|PEXPIRE) $key $lease [NX|XX]", "PEXPIREAT $key $deadline [NX|XX] [GT|LT]",
		"KEYS $pattern", "SCAN 0 [MATCH $pattern] [COUNT $count] [TYPE (string|zset)]", "DBSIZE",
	},
}

var keys = strings.Fields("s1 s2 h1 h2 l1 l2 t1 t2 z1 z2")

var vocabulary = map[string][]string{
	"$key":      keys,
	"$string":   mostly("s1", "s2"),
	"$hash":     mostly("h1", "h2"),
	"$list":     mostly("l1", "l2"),
	"$set":      mostly("t1", "t2"),
	"$zset":     mostly("z1", "z2"),
	"$member":   {"a", "b", "c", "ab", "1", "2", "10", "-3", "", "\xff"},
	"$value":    {"1", "0", "-7", "2.5", "text", "", "007", "a\r\n\x00b", "9223372036854775807"},
	"$integer":  {"1", "-1", "0", "12", "9223372036854775807", "-9223372036854775808"},
	"$index":    {"0", "-1", "1", "2", "3", "-2", "-3", "100", "-100"},
	"$count":    {"1", "2", "0", "3", "20", "-1"},
	"$float":    {"1", "0.5", "-2.25", "0.1", "1e3", "0"},
	"$score":    {"1", "2", "3", "0", "-1.5", "0.1", "1700000000123", "inf", "-inf"},
	"$bound":    {"-inf", "+inf", "1", "(1", "2", "(3", "0", "(-inf", "(inf"},
	"$lex":      {"-", "+", "[a", "(a", "[b", "(c", "[1", "["},
	"$pattern":  {"*", "a*", "?", "*1", "[a-h]*", "[^s]?", "\\a"},
	"$lease":    {"9000000", "7000000", "0", "-1"},
	"$deadline": {"4102444800000", "4102444800001", "4202444800000", "1"},
	"$database": {"0", "1"},
}

// mostly picks a key of the right type, and now and then any key.
func mostly(names ...string) []string { return append(slices.Repeat(names, 30), keys...) }

// formToken is a bracket, a bar or a word.
var formToken = regexp.MustCompile(`[\[\]()|]|[^\s\[\]()|]+`)

// expand draws one sentence of a form's tokens.
func expand(t *rapid.T, tokens []string) (args []string) {
	for len(tokens) > 0 {
		token := tokens[0]
		tokens = tokens[1:]
		switch {
		case token == "[" || token == "(":
			var choices [][]string
			choices, tokens = splitGroup(tokens)
			if token == "(" || rapid.Bool().Draw(t, "with") {
				args = append(args, expand(t, rapid.SampledFrom(choices).Draw(t, "choice"))...)
			}
		case token[0] == '$':
			args = append(args, rapid.SampledFrom(vocabulary[token]).Draw(t, token))
		default:
			args = append(args, token)
		}
	}
	return args
}

// splitGroup takes the tokens after an opening bracket, and returns its choices and what follows it.
func splitGroup(tokens []string) (choices [][]string, rest []string) {
	for i, start, depth := 0, 0, 0; ; i++ {
		switch token := tokens[i]; {
		case token == "[" || token == "(":
			depth++
		case depth > 0 && (token == "]" || token == ")"):
			depth--
		case depth == 0 && token == "|":
			choices, start = append(choices, tokens[start:i]), i+1
		case token == "]" || token == ")":
			return append(choices, tokens[start:i]), tokens[i+1:]
		}
	}
}

// commands draws from forms. About one command in twenty has an argument spoiled or cut off.
func commands(forms []string) *rapid.Generator[[]string] {
	return rapid.Custom(func(t *rapid.T) []string {
		args := expand(t, formToken.FindAllString(rapid.SampledFrom(forms).Draw(t, "form"), -1))
		if len(args) == 1 {
			return args
		}
		switch rapid.IntRange(0, 30).Draw(t, "fault") {
		case 10:
			args[rapid.IntRange(1, len(args)-1).Draw(t, "at")] = "junk"
		case 11:
			args = args[:rapid.IntRange(1, len(args)-1).Draw(t, "length")]
		}
		return args
	})
}
