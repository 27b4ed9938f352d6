package check

import "fmt"

// Digest is a node's answer to RAFT DIGEST.
type Digest struct {
	Node  string
	Index int64
	Sum   string
}

// Digests makes sure that all digests at one index agree. It counts the comparisons between nodes.
func Digests(digests []Digest) (compared int, err error) {
	first := map[int64]Digest{}
	for _, d := range digests {
		switch other, seen := first[d.Index]; {
		case !seen:
			first[d.Index] = d
		case other.Sum != d.Sum:
			return compared, fmt.Errorf("%w: at index %d %s has %s and %s has %s", ErrDiverged, d.Index, other.Node, other.Sum, d.Node, d.Sum)
		case other.Node != d.Node:
			compared++
		}
	}
	return compared, nil
}
