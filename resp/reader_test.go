package resp_test

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/resp"
)

const testLimit = 1 << 20

func encodeCommand(args ...string) string {
	return string(resp.Array(resp.Bulks(args...)...).Append(nil, resp.RESP2))
}

// readAll returns the commands in source, and the text of the error that ends them.
func readAll(source io.Reader, limit int) (commands [][]string, end string) {
	r := resp.NewReader(source, limit)
	for {
		args, err := r.Next()
		if args != nil {
			commands = append(commands, slices.Clone(args))
			continue
		}
		if err == nil {
			err = r.Fill()
		}
		if err != nil {
			return commands, strings.TrimPrefix(err.Error(), "Protocol error: ")
		}
	}
}

func allocatedBytes(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

var readerCases = []struct {
	name, input string
	commands    [][]string
	end         string
}{
	{"array", encodeCommand("SET", "", "a\r\n\x00"), [][]string{{"SET", "", "a\r\n\x00"}}, "EOF"},
	{"empty arrays and lines are skipped", "*0\r\n*-1\r\n\r\n \nPING\n", [][]string{{"PING"}}, "EOF"},
	{"inline", " set  a\tb \r\n", [][]string{{"set", "a", "b"}}, "EOF"},
	{"quotes", `e "a \x41\n\q\xZ" 'b\'\n' k"v" ""` + "\r\n", [][]string{{"e", "a A\nqxZ", `b'\n`, "kv", ""}}, "EOF"},
	{"open quote", "e \"a\r\n", nil, "unbalanced quotes in request"},
	{"text after a quote", "e 'a'b\r\n", nil, "unbalanced quotes in request"},
	{"unfinished", "*2\r\n$1\r\na\r\n$5\r\nab", nil, "EOF"},
	{"commands before a fault count", "PING\r\n*1\r\n:1\r\n", [][]string{{"PING"}}, "expected '$', got ':'"},
	{"length that overflows", "*1\r\n$9223372036854775807\r\n", nil, "invalid bulk length"},
	{"count that overflows", "*9223372036854775807\r\n", nil, "invalid multibulk length"},
	{"negative length", "*1\r\n$-1\r\n", nil, "invalid bulk length"},
	{"leading zero", "*01\r\n", nil, "invalid multibulk length"},
	{"no count", "*\r\n", nil, "invalid multibulk length"},
	{"bare newline", "*1\n", nil, "invalid multibulk length"},
	{"endless count", "*" + strings.Repeat("1", 99), nil, "invalid multibulk length"},
	{"wrong length", "*1\r\n$1\r\nab\r\n", nil, "invalid CRLF in request"},
	{"length past the limit", "*1\r\n$1048576\r\n", nil, "invalid bulk length: a command may take 1048576 bytes"},
	{"count past the limit", "*1048576\r\n", nil, "invalid multibulk length: a command may take 1048576 bytes"},
	{"endless line", strings.Repeat("a", 70_000), nil, "too big inline request"},
}

func TestReader(t *testing.T) {
	for _, c := range readerCases {
		t.Run(c.name, func(t *testing.T) {
			for _, source := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
				commands, end := readAll(source, testLimit)
				require.Equal(t, c.commands, commands)
				require.Equal(t, c.end, end)
			}
		})
	}
}

func TestReaderLimitCoversTheWholeCommand(t *testing.T) {
	command := encodeCommand("MSET", "a", strings.Repeat("x", 9000), "b", strings.Repeat("y", 9000))
	commands, _ := readAll(strings.NewReader(command+command), len(command))
	require.Len(t, commands, 2)
	commands, end := readAll(strings.NewReader(command), len(command)-1)
	require.Empty(t, commands)
	require.Contains(t, end, "a command may take")
}

// A reader that rescans or recurses after each read takes hours or overflows its stack here.
func TestReaderTakesAMillionOneByteReads(t *testing.T) {
	args := slices.Repeat([]string{"a"}, 140_000)
	commands, _ := readAll(iotest.OneByteReader(strings.NewReader(encodeCommand(args...))), testLimit)
	require.Equal(t, [][]string{args}, commands)
}

func TestReaderMemoryFollowsTheInput(t *testing.T) {
	for input, bound := range map[string]uint64{
		"*100000\r\n$1000000\r\n":          64 << 10,
		strings.Repeat("a ", 8<<10) + "\n": 2 << 20,
	} {
		require.Less(t, allocatedBytes(func() { readAll(strings.NewReader(input), testLimit) }), bound)
	}
}

type sizeRecorder struct {
	io.Reader
	lastSize int
}

func (s *sizeRecorder) Read(p []byte) (int, error) {
	s.lastSize = len(p)
	return s.Reader.Read(p)
}

func TestReaderGivesBackALargeBuffer(t *testing.T) {
	source := &sizeRecorder{Reader: strings.NewReader(encodeCommand(strings.Repeat("x", 600_000)))}
	commands, _ := readAll(source, testLimit)
	require.Len(t, commands, 1)
	require.LessOrEqual(t, source.lastSize, 64<<10)
}

func TestReaderStopsFillingAtItsLimit(t *testing.T) {
	r := resp.NewReader(strings.NewReader(strings.Repeat("PING\r\n", 100_000)), 10_000)
	var err error
	for err == nil {
		err = r.Fill()
	}
	require.ErrorIs(t, err, resp.ErrBufferFull)
	require.Less(t, r.Buffered(), 20_000)
}

func TestReaderAllocatesOnceACommand(t *testing.T) {
	r := resp.NewReader(strings.NewReader(strings.Repeat(encodeCommand("SET", "key", "value"), 2000)), testLimit)
	require.LessOrEqual(t, testing.AllocsPerRun(1000, func() {
		for args, _ := r.Next(); args == nil; args, _ = r.Next() {
			require.NoError(t, r.Fill())
		}
	}), 1.0)
}

func FuzzReader(f *testing.F) {
	for _, c := range readerCases {
		f.Add([]byte(c.input[:min(len(c.input), 300)]))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		commands, end := readAll(bytes.NewReader(input), 256)
		byByte, endByByte := readAll(iotest.OneByteReader(bytes.NewReader(input)), 256)
		require.Equal(t, commands, byByte, "the result depends on how the input is cut")
		require.Equal(t, end, endByByte)
		for _, args := range commands {
			again, _ := readAll(strings.NewReader(encodeCommand(args...)), testLimit)
			require.Equal(t, [][]string{args}, again)
		}
	})
}
