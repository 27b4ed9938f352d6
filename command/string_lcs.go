package command

import (
	"slices"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

func init() { register("string", row("lcs", -3, ReadOnly, twoKeys, lcs)) }

// maxLCSCells bounds the table of LCS to 64 MiB, and each length in it to 16 bits.
const maxLCSCells = 1 << 25

type lcsOptions struct {
	lengthOnly, indexes, withLengths bool
	minLength                        int64
}

func parseLCSOptions(options []string) (o lcsOptions, err error) {
	for i := 0; i < len(options) && err == nil; i++ {
		switch option := options[i]; {
		case is(option, "len"):
			o.lengthOnly = true
		case is(option, "idx"):
			o.indexes = true
		case is(option, "withmatchlen"):
			o.withLengths = true
		case is(option, "minmatchlen") && i+1 < len(options):
			i++
			o.minLength, err = parseInt(options[i])
		default:
			err = errSyntax
		}
	}
	if err == nil && o.lengthOnly && o.indexes {
		err = replyError("ERR If you want both the length and indexes, please just use IDX.")
	}
	return o, err
}

func lcs(x *Executor, args []string) (resp.Value, error) {
	first, firstErr := x.lookup(args[1], store.String)
	second, secondErr := x.lookup(args[2], store.String)
	if firstErr != nil || secondErr != nil {
		return resp.Null, replyError("ERR The specified keys must contain string values")
	}
	o, err := parseLCSOptions(args[3:])
	if err != nil {
		return resp.Null, err
	}
	a, b := first.Text(), second.Text()
	cells := (len(a) + 1) * (len(b) + 1)
	if cells > maxLCSCells {
		return resp.Null, replyError("ERR the strings are too long for LCS: the product of their lengths may be 33 million at most")
	}
	if err := x.spend(cells / bytesPerWork); err != nil {
		return resp.Null, err
	}

	var common []byte
	var matches []resp.Value
	runs := commonRuns(a, b)
	for _, r := range slices.Backward(runs) {
		common = append(common, a[r.inA:r.inA+r.length]...)
	}
	switch {
	case o.lengthOnly:
		return resp.Int(len(common)), nil
	case !o.indexes:
		return resp.Bulk(string(common)), nil
	}
	for _, r := range runs {
		span := func(start int) resp.Value { return resp.Array(resp.Int(start), resp.Int(start+r.length-1)) }
		match := []resp.Value{span(r.inA), span(r.inB), resp.Int(r.length)}
		if int64(r.length) >= o.minLength {
			matches = append(matches, resp.Array(match[:choose(o.withLengths, 3, 2)]...))
		}
	}
	return resp.Map(resp.Bulk("matches"), resp.Array(matches...), resp.Bulk("len"), resp.Int(len(common))), nil
}

// commonRun is a stretch of bytes that two strings share, by its start in each.
type commonRun struct{ inA, inB, length int }

// commonRuns returns a longest common subsequence, last run first. Among equals it picks Redis's.
func commonRuns(a, b string) (runs []commonRun) {
	width := len(b) + 1
	longest := make([]uint16, (len(a)+1)*width) // for each prefix of a and each prefix of b
	for i := range len(a) {
		above, here := longest[i*width:], longest[(i+1)*width:]
		for j := range len(b) {
			if a[i] == b[j] {
				here[j+1] = above[j] + 1
			} else {
				here[j+1] = max(above[j+1], here[j])
			}
		}
	}
	for i, j := len(a), len(b); i > 0 && j > 0; {
		length := 0
		for i > 0 && j > 0 && a[i-1] == b[j-1] {
			i, j, length = i-1, j-1, length+1
		}
		switch {
		case length > 0:
			runs = append(runs, commonRun{i, j, length})
		case longest[(i-1)*width+j] > longest[i*width+j-1]:
			i--
		default:
			j--
		}
	}
	return runs
}
