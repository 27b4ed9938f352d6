package check

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ms = time.Millisecond

// at is a command of one millisecond.
func at(callMs int) Span { return Span{time.Duration(callMs) * ms, time.Duration(callMs+1) * ms} }

func TestAnUnknownOutcomeHappensOnceAtAnyLaterTimeOrNever(t *testing.T) {
	unknown := Op{Span: at(10), Verb: Acquire, Unknown: true}
	read := func(callMs int, reply string) Op { return Op{Span: at(callMs), Verb: Read, Reply: reply} }
	for name, c := range map[string]struct {
		history []Op
		want    error
	}{
		"never":           {[]Op{unknown, read(20, "0")}, nil},
		"late":            {[]Op{unknown, read(20, "0"), read(30, "1")}, nil},
		"twice":           {[]Op{unknown, read(20, "2")}, ErrNotLinearizable},
		"undone":          {[]Op{unknown, read(20, "1"), read(30, "0")}, ErrNotLinearizable},
		"before its call": {[]Op{read(0, "1"), unknown}, ErrNotLinearizable},
		"though refused":  {[]Op{read(20, "1")}, ErrNotLinearizable},
	} {
		assert.ErrorIs(t, Linearizable(Counter, c.history, filepath.Join(t.TempDir(), "timeline.html")), c.want, name)
	}
}

func TestLeases(t *testing.T) {
	outage := []Span{{100 * ms, 2100 * ms}}
	for name, c := range map[string]struct {
		looks   []Look
		outages []Span
		want    error
	}{
		"on time":                {[]Look{{at(500), 500 * ms}, {at(1001), -2}}, nil, nil},
		"gone early":             {[]Look{{at(998), -2}}, nil, ErrLeaseEarly},
		"running fast":           {[]Look{{at(500), 490 * ms}}, nil, ErrLeaseEarly},
		"started over":           {[]Look{{at(500), 500 * ms}, {at(600), 501 * ms}}, outage, ErrLeaseLate},
		"back from the dead":     {[]Look{{at(1001), -2}, {at(1010), 0}}, outage, ErrLeaseLate},
		"held up by an outage":   {[]Look{{at(2500), 500 * ms}}, outage, nil},
		"held up without outage": {[]Look{{at(2500), 500 * ms}}, nil, ErrLeaseLate},
		"held up for too long":   {[]Look{{at(5000), 500 * ms}}, outage, ErrLeaseLate},
	} {
		assert.ErrorIs(t, Lease{Set: at(0), TTL: time.Second, Looks: c.looks}.Check(c.outages), c.want, name)
	}
}

func TestAnOutageLastsUntilTheNextReply(t *testing.T) {
	held := Span{60 * ms, 900 * ms}
	require.Equal(t, []Span{{50 * ms, 911 * ms}}, Outages([]Span{at(0), at(50), held, at(910), at(950)}))
	require.Empty(t, Outages([]Span{at(0), at(50), {60 * ms, 260 * ms}, at(100), at(200), at(300)}))
}

func TestTokens(t *testing.T) {
	assert.NoError(t, Tokens([]Grant{{Span{0, 50 * ms}, 3}, {at(10), 1}, {at(60), 7}}))
	assert.ErrorIs(t, Tokens([]Grant{{at(0), 2}, {at(0), 2}}), ErrTokenFell)
	assert.ErrorIs(t, Tokens([]Grant{{at(0), 3}, {Span{0, 50 * ms}, 2}, {at(10), 1}}), ErrTokenFell)
}

func TestMessages(t *testing.T) {
	m := []Message{1: {1, "a"}, {2, "b"}, {3, "c"}, {4, "d"}}
	published := []Publication{{at(0), m[1]}, {at(20), m[2]}, {at(30), m[3]}, {at(40), m[4]}}
	for name, c := range map[string]struct {
		got  []Message
		open bool
		want error
	}{
		"all":                 {m[2:], true, nil},
		"closed early":        {m[2:3], false, nil},
		"open and behind":     {m[2:4], true, ErrMessages},
		"open and silent":     {nil, true, ErrMessages},
		"late start":          {m[3:], false, ErrMessages},
		"replayed":            {m[1:], false, ErrMessages},
		"gap":                 {[]Message{m[2], m[4]}, false, ErrMessages},
		"twice":               {[]Message{m[2], m[2]}, false, ErrMessages},
		"one that was undone": {[]Message{{2, "x"}}, false, ErrMessages},
	} {
		assert.ErrorIs(t, Messages(published, []Subscription{{Subscribe: at(10), Got: c.got, Open: c.open}}), c.want, name)
	}
}

func TestDigests(t *testing.T) {
	same := []Digest{{"n1", 5, "a"}, {"n1", 5, "a"}, {"n2", 5, "a"}, {"n2", 6, "b"}}
	compared, err := Digests(same)
	require.NoError(t, err)
	require.Equal(t, 1, compared)
	_, err = Digests(append(same, Digest{"n3", 6, "c"}))
	require.ErrorIs(t, err, ErrDiverged)
}
