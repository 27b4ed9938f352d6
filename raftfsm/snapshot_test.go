package raftfsm

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockserver/lockserver/store"
)

const snapshotHeaderBytes = len(snapshotMagic) + 4

var samplePosition = Position{Index: 900, Epoch: 7, Term: 3, Sequence: 893, Leader: "n1"}

func snapshotBytes(tb testing.TB, s *store.Store) []byte {
	tb.Helper()
	var file bytes.Buffer
	require.NoError(tb, WriteSnapshot(&file, s, samplePosition))
	return file.Bytes()
}

func TestSnapshotRoundTrip(t *testing.T) {
	s, _ := everyChange()
	long := strings.Repeat("0123456789", maxBlockBytes/3)
	s.SetString(store.Scripts, "long", long, store.NoDeadline)

	restored, at, err := ReadSnapshot(iotest.HalfReader(bytes.NewReader(snapshotBytes(t, s))))
	require.NoError(t, err)
	assert.Equal(t, samplePosition, at)
	assert.Equal(t, s.Digest(), restored.Digest())
	assert.Equal(t, s.Revision(), restored.Revision())
	assert.Equal(t, int64(5001), restored.Time().LeaseMs)
	assert.Equal(t, long, restored.Peek(store.Scripts, "long").Text())
}

func TestAnyDamageToASnapshotIsRefused(t *testing.T) {
	s, _ := everyChange()
	file := snapshotBytes(t, s)
	refused := func(damaged []byte) bool {
		restored, _, err := ReadSnapshot(bytes.NewReader(damaged))
		return err != nil && restored == nil
	}
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 1 << (i % 8)
		require.True(t, refused(flipped), "a bit flipped in byte %d", i)
		require.True(t, refused(file[:i]), "cut to %d bytes", i)
	}
	assert.True(t, refused(append(file, 0)), "a byte added")
}

func TestSnapshotErrorsNameTheCause(t *testing.T) {
	file := snapshotBytes(t, store.New())
	newer := slices.Clone(file)
	newer[snapshotHeaderBytes-1] = FormatVersion + 1
	for message, from := range map[string]io.Reader{
		"format version 2":          bytes.NewReader(newer),
		"not a lockserver snapshot": strings.NewReader("REDIS0011"),
		"cut short":                 bytes.NewReader(file[:len(file)-1]),
		io.ErrClosedPipe.Error():    io.MultiReader(bytes.NewReader(file[:40]), iotest.ErrReader(io.ErrClosedPipe)),
	} {
		_, _, err := ReadSnapshot(from)
		assert.ErrorContains(t, err, message)
	}
}

// The fuzzer writes the blocks' content, as it would never get past their checksums.
func FuzzReadSnapshot(f *testing.F) {
	s, _ := everyChange()
	file := snapshotBytes(f, s)
	content, err := io.ReadAll(&blockReader{from: bytes.NewReader(file[snapshotHeaderBytes:])})
	require.NoError(f, err)
	f.Add(content)
	f.Add([]byte("\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, content []byte) {
		framed := bytes.NewBuffer(slices.Clone(file[:snapshotHeaderBytes]))
		blocks := &blockWriter{to: framed}
		_, err := blocks.Write(content)
		require.NoError(t, err)
		require.NoError(t, blocks.end())
		s, _, err := ReadSnapshot(framed)
		if err != nil {
			return
		}
		again, _, err := ReadSnapshot(bytes.NewReader(snapshotBytes(t, s)))
		require.NoError(t, err)
		require.Equal(t, s.Digest(), again.Digest())
	})
}
