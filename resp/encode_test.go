package resp

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAppend(t *testing.T) {
	for _, c := range []struct {
		value        Value
		resp2, resp3 string
	}{
		{Null, "$-1\r\n", "_\r\n"},
		{NullArray, "*-1\r\n", "_\r\n"},
		{Error("ERR a\r\nb"), "-ERR a  b\r\n", "-ERR a  b\r\n"},
		{Bool(true), ":1\r\n", "#t\r\n"},
		{Text("hi"), "$2\r\nhi\r\n", "=6\r\ntxt:hi\r\n"},
		{Set(Int(math.MinInt64)), "*1\r\n:-9223372036854775808\r\n", "~1\r\n:-9223372036854775808\r\n"},
		{Array(Map(OK, Null)), "*1\r\n*2\r\n+OK\r\n$-1\r\n", "*1\r\n%1\r\n+OK\r\n_\r\n"},
		{Pairs(Bulk("m"), Double(1.5)), "*2\r\n$1\r\nm\r\n$3\r\n1.5\r\n", "*1\r\n*2\r\n$1\r\nm\r\n,1.5\r\n"},
	} {
		assert.Equal(t, c.resp2, string(c.value.Append(nil, RESP2)))
		assert.Equal(t, c.resp3, string(c.value.Append(nil, RESP3)))
		assert.GreaterOrEqual(t, c.value.Bytes(), len(c.resp2))
	}
}

// The texts are Redis 8.8's replies to ZINCRBY.
func TestFormatDouble(t *testing.T) {
	for f, want := range map[float64]string{
		922337203685477: "922337203685477", math.Inf(-1): "-inf", 0.1: "0.1", 0.000001: "0.000001", 1.5e-7: "1.5e-7",
		0.0001234: "1.234e-4", 1e19: "1e+19", 12345678901234567890: "12345678901234567000", 5e-324: "5e-324",
		math.MaxFloat64: "1.7976931348623157e+308",
		// strconv has other digits for these.
		-5248.525000000001: "-5248.5250000000005", 1e23: "99999999999999990000000",
	} {
		assert.Equal(t, want, FormatDouble(f))
	}
}

func TestFormatDoubleReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		if f := math.Float64frombits(random.Uint64()); !math.IsNaN(f) {
			back, err := strconv.ParseFloat(FormatDouble(f), 64)
			require.NoError(t, err)
			require.Equal(t, math.Float64bits(f), math.Float64bits(back), f)
		}
	}
}
