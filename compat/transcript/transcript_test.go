package transcript

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/compat/harness"
	"github.com/lockserver/lockserver/compat/wire"
)

var record = flag.Bool("record", false, "rewrite the replies in testdata from real Redis")

func paths(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func load(t *testing.T, path string) *File {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := Parse(string(text))
	require.NoError(t, err, path)
	return file
}

func TestTranscripts(t *testing.T) {
	addrs := map[int]string{}
	if *record {
		addrs[2] = harness.StartRedis(t).Addr
		addrs[3] = addrs[2]
	} else {
		cluster := harness.StartCluster(t, 3)
		addrs[2], addrs[3] = cluster.Leader().Addr, cluster.Follower().Addr
	}
	for _, path := range paths(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			file := load(t, path)
			for _, c := range file.Cases {
				for _, protocol := range c.Protocols {
					t.Run(fmt.Sprintf("%s/RESP%d", c.Name, protocol), func(t *testing.T) {
						play(t, path, c, addrs[protocol], protocol)
					})
				}
			}
			if *record && !t.Failed() {
				require.NoError(t, os.WriteFile(path, []byte(file.String()), 0o600))
			}
		})
	}
}

func play(t *testing.T, path string, c *Case, addr string, protocol int) {
	if *record && c.Written {
		return
	}
	c.Play(t, addr, protocol, func(step *Step, reply string, err error) {
		switch {
		case *record && step.has("@written"):
		case err != nil:
			t.Errorf("%s:%d: %q: %v", path, step.Line, step.Args, err)
		case *record:
			step.Replies[protocol] = reply
		case reply != step.Replies[protocol]:
			t.Errorf("%s:%d: %q\n got %s\nwant %s", path, step.Line, step.Args, reply, step.Replies[protocol])
		}
	})
}

// The place of a command's name and subcommands in COMMAND's reply.
const (
	commandName        = 0
	commandSubcommands = 9
)

func TestEveryCommandHasATranscript(t *testing.T) {
	// A command that is only ever refused for its arguments has not been shown to work.
	shown := map[string]bool{}
	for _, path := range paths(t) {
		for _, c := range load(t, path).Cases {
			for _, step := range c.Steps {
				if len(step.Args) > 0 && !strings.HasPrefix(step.Replies[c.Protocols[0]], "-ERR wrong number") {
					shown[strings.ToLower(step.Args[0])] = true
					shown[strings.ToLower(strings.Join(step.Args[:min(2, len(step.Args))], "|"))] = true
				}
			}
		}
	}
	conn, err := wire.Dial(harness.StartNode(t).Addr, 2)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	table, err := conn.Do("COMMAND")
	require.NoError(t, err)
	require.NotEmpty(t, table.Elems, "COMMAND got %v", table)

	var missing []string
	for _, command := range table.Elems {
		for _, row := range append(command.Elems[commandSubcommands].Elems, command) {
			if name := row.Elems[commandName].Text; !shown[name] {
				missing = append(missing, name)
			}
		}
	}
	assert.Empty(t, missing, "add cases for these to testdata, then run with -record")
}

func TestMarkersRejectWrongReplies(t *testing.T) {
	text := func(s string) wire.Reply { return wire.Reply{Kind: wire.Bulk, Text: s} }
	array := func(elems ...wire.Reply) wire.Reply { return wire.Reply{Kind: wire.Array, Elems: elems} }
	a, b, c := text("a"), text("b"), text("c")
	for line, replies := range map[string]struct{ recorded, alike, wrong wire.Reply }{
		"X @unordered":    {array(a, b), array(b, a), array(a, c)},
		"X @pairs":        {array(a, b, c, a), array(c, a, a, b), array(b, a, c, a)},
		"X @each":         {array(array(a, b), c), array(array(b, a), c), array(c, array(a, b))},
		"X @fields a":     {array(a, b, c, a), array(c, c, a, b), array(a, c, c, a)},
		"X @between 1 5":  {placeholder("1"), placeholder("5"), placeholder("6")},
		"X @among 'a b'":  {a, b, c},
		"X @distinct":     {array(a, b), array(a, b), array(a, a)},
		"X @match '[ab]'": {a, b, c},
		"X @code":         {wire.Reply{Kind: wire.Error, Text: "ERR a"}, wire.Reply{Kind: wire.Error, Text: "ERR b"}, wire.Reply{Kind: wire.Error, Text: "OOM a"}},
	} {
		step, _, err := parseStep(line)
		require.NoError(t, err)
		show := func(r wire.Reply) string { return fmt.Sprintln(step.filter(r)) }
		recorded := show(replies.recorded)
		assert.Equal(t, recorded, show(replies.alike), line)
		assert.NotEqual(t, recorded, show(replies.wrong), line)
	}
}
