package command

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

func TestResolve(t *testing.T) {
	spec, _ := Resolve(words("cLiEnT SetName a"))
	assert.Same(t, Lookup("CLIENT|setname"), spec)
	for line, want := range map[string]string{
		"foo":                "ERR unknown command 'foo'",
		"foo a b":            "ERR unknown command 'foo', with args beginning with: 'a' 'b' ",
		"client|id":          "ERR unknown command 'client|id'",
		"client":             "ERR wrong number of arguments for 'client' command",
		"client foo":         "ERR unknown subcommand 'foo'. Try CLIENT HELP.",
		"CLIENT SETNAME":     "ERR wrong number of arguments for 'client|setname' command",
		"XADD s * f v":       "ERR 'xadd' is not supported: lockserver does not have streams",
		"CLIENT TRACKING on": "ERR 'client|tracking' is not supported: lockserver does not have client-side caching",
	} {
		spec, reply := Resolve(words(line))
		assert.Nil(t, spec, line)
		assert.Equal(t, want, reply.Str)
	}
	for name := range refusedByName {
		assert.Nil(t, Lookup(name), "%s is both refused and in the table", name)
	}
}

func executableRows() (rows []*Spec) {
	for _, spec := range All() {
		for _, spec := range append([]*Spec{spec}, spec.Subcommands...) {
			if spec.Executable() {
				rows = append(rows, spec)
			}
		}
	}
	return rows
}

// TestRandomCommands checks, for every row, what must hold whatever the arguments: no panic, no
// change by a command that fails or only reads, and a follower that ends up the same.
func TestRandomCommands(t *testing.T) {
	keys := words("s h l t z none")
	others := words(`0 1 2 -1 -2 3 1.5 inf -inf nan (1 [a - + * # 9223372036854775807 -9223372036854775808 -9223372036854775807 a b
		nx xx gt lt ch incr get ex px pxat keepttl persist left right min max count limit withscores withvalues byscore bylex rev
		weights aggregate by store alpha desc match before after rank replace db idx`)
	random := rand.New(rand.NewPCG(1, 2))
	f, follower, rows := newFixture(t, Config{}), store.New(), executableRows()
	for i := range 40_000 {
		if i%20 == 0 {
			f.pipeline(words("DEL s h l t z none"), words("SET s 1"), words("HSET h a 1 b x"), words("RPUSH l a b 1"), words("SADD t a 1"), words("ZADD z 1 a 2 b"))
		}
		spec := rows[random.IntN(len(rows))]
		args := strings.Split(spec.Name, "|")
		for count := choose(spec.Arity > 0, spec.Arity, random.IntN(4)-spec.Arity); len(args) < count; {
			from := choose(random.IntN(10) < choose(len(args) == spec.Keys.First, 9, 3), keys, others[:1+random.IntN(len(others))])
			args = append(args, from[random.IntN(len(from))])
		}
		before := f.store.Revision()
		_, lines := f.execute(NewRequest(f.client, args))
		reply := strings.Join(lines, "")
		require.NotEqual(t, "-"+string(errPanic), reply, args)
		if spec.Group != "scripting" && (!spec.Is(Write) || strings.HasPrefix(reply, "-")) {
			require.Equal(t, before, f.store.Revision(), args)
		}
		for _, c := range f.commit() {
			require.NoError(t, follower.Apply(c), args)
		}
	}
	follower.SetTime(f.time)
	assert.Equal(t, f.store.Digest(), follower.Digest())
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	terms := [][2]string{{"a", "a"}, {"b", "b"}, {"*", ".*"}, {"?", "."}, {`\*`, `\*`}, {"[ab]", "[ab]"}, {"[^a]", "[^a]"}, {"[c-a]", "[a-c]"}, {`[\]*]`, `[\]*]`}}
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		var pattern, expression, text string
		for range random.IntN(6) {
			term := terms[random.IntN(len(terms))]
			pattern, expression = pattern+term[0], expression+term[1]
		}
		for range random.IntN(6) {
			text += string("aabc*]"[random.IntN(6)])
		}
		require.Equal(t, regexp.MustCompile("^"+expression+"$").MatchString(text), Match(pattern, text), "%q %q", pattern, text)
	}
}

func TestMatchHasBoundedCost(t *testing.T) {
	text := strings.Repeat("a", 100_000)
	_, steps := matchCounted(strings.Repeat("a*", 1000)+"b", text)
	assert.Less(t, steps, 3*len(text))
	_, steps = matchCounted("*"+text[:50_000]+"b", text)
	assert.Less(t, steps, 2*maxGlobSteps)
}

func TestSortReadsNumbersAsStrictlyAsScores(t *testing.T) {
	f := newFixture(t, Config{})
	for _, element := range []string{"", " 1", "1e400"} {
		f.do("RPUSH", "list"+element, element)
		assert.Equal(t, "-ERR One or more scores can't be converted into double", f.do("SORT", "list"+element), "%q", element)
	}
}
