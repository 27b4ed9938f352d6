package cluster

import (
	"bytes"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft-wal/segment"
	"github.com/hashicorp/raft-wal/types"
	"github.com/stretchr/testify/require"
)

// mendedContent is what a small file holds when an append to it begins, with zeros after its end.
func mendedContent(t *testing.T, path string) []byte {
	f, err := newSegmentFiles(new(trash)).OpenWriter(filepath.Split(path))
	require.NoError(t, err)
	content := make([]byte, 64<<10)
	_, err = f.ReadAt(content, 0)
	require.ErrorIs(t, err, io.EOF)
	require.NoError(t, f.Close())
	return content
}

// Each append ends in a crash, in which some of its sectors may be lost. None is followed by the
// change of files that raft-wal makes in the background once one is full.
func TestTheNewestLogFileTakesAppendsAfterAnyCrash(t *testing.T) {
	t.Parallel()
	const sectorBytes = 512
	for seed := range uint64(10) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		filer, info := segment.NewFiler(dir, newSegmentFiles(new(trash))), types.SegmentInfo{BaseIndex: 1, MinIndex: 1, SizeLimit: 12 << 10}
		path := filepath.Join(dir, segment.FileName(info))
		tail, err := filer.Create(info)
		require.NoError(t, err)

		var kept [][]byte
		for range 20 {
			// Small numbers, as in real entries, look like raft-wal's frame headers.
			data := make([]byte, 8*(1+random.IntN(300)))
			for i := 0; i < len(data); i += 8 {
				data[i], data[i+4] = byte(1+random.IntN(3)), byte(8*random.IntN(3))
			}
			before := mendedContent(t, path)
			require.NoError(t, tail.Append([]types.LogEntry{{Index: uint64(len(kept) + 1), Data: data}}), "seed %d", seed)
			require.NoError(t, tail.Close())

			torn := false
			edit(t, path, func(after []byte) {
				at := random.IntN(len(after)/sectorBytes) * sectorBytes
				if old := before[at : at+sectorBytes]; !bytes.HasPrefix(after[at:], old) {
					torn = true
					copy(after[at:], old)
				}
			})
			tail, err = filer.RecoverTail(info)
			require.NoError(t, err, "seed %d", seed)
			if !torn || tail.LastIndex() > uint64(len(kept)) {
				kept = append(kept, data)
			}
			require.EqualValues(t, len(kept), tail.LastIndex(), "seed %d", seed)
			for i, want := range kept {
				got, err := tail.GetLog(uint64(i + 1))
				require.NoError(t, err, "seed %d", seed)
				require.Equal(t, want, got.Bs, "seed %d", seed)
			}
		}
		require.NoError(t, tail.Close())
	}
}
