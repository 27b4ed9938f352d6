package resp

import (
	"strconv"

	"github.com/tidwall/redcon"
)

// Protocol is a version of RESP.
type Protocol uint8

// The versions that a client can choose with HELLO.
const (
	RESP2 Protocol = 2
	RESP3 Protocol = 3
)

const verbatimFormatLen = len("txt:")

// Append appends v's encoding in protocol p to b.
func (v Value) Append(b []byte, p Protocol) []byte {
	if p == RESP3 {
		return v.append3(b)
	}
	return v.append2(b, p)
}

// append2 encodes v itself as RESP2 does, and its elements in protocol p.
func (v Value) append2(b []byte, p Protocol) []byte {
	switch v.Kind {
	case KindNull:
		return redcon.AppendNull(b)
	case KindNullArray:
		return redcon.AppendArray(b, -1)
	case KindStatus:
		return redcon.AppendString(b, v.Str)
	case KindError:
		return redcon.AppendError(b, v.Str)
	case KindInt, KindBool:
		return redcon.AppendInt(b, v.Int)
	case KindBulk, KindBigNumber:
		return redcon.AppendBulkString(b, v.Str)
	case KindDouble:
		return redcon.AppendBulkString(b, FormatDouble(v.Float))
	case KindVerbatim:
		return redcon.AppendBulkString(b, v.Str[verbatimFormatLen:])
	default:
		return appendElems(AppendArrayHeader(b, len(v.Elems)), v.Elems, p)
	}
}

func (v Value) append3(b []byte) []byte {
	switch v.Kind {
	case KindNull, KindNullArray:
		return appendLine(b, '_', "")
	case KindDouble:
		return appendLine(b, ',', FormatDouble(v.Float))
	case KindBool:
		if v.Int != 0 {
			return appendLine(b, '#', "t")
		}
		return appendLine(b, '#', "f")
	case KindBigNumber:
		return appendLine(b, '(', v.Str)
	case KindVerbatim:
		return append(append(appendLine(b, '=', strconv.Itoa(len(v.Str))), v.Str...), "\r\n"...)
	case KindSet:
		return appendElems(appendLine(b, '~', strconv.Itoa(len(v.Elems))), v.Elems, RESP3)
	case KindPush:
		return appendElems(appendLine(b, '>', strconv.Itoa(len(v.Elems))), v.Elems, RESP3)
	case KindMap:
		return appendElems(appendLine(b, '%', strconv.Itoa(len(v.Elems)/2)), v.Elems, RESP3)
	case KindPairs:
		b = AppendArrayHeader(b, len(v.Elems)/2)
		for i := 0; i+1 < len(v.Elems); i += 2 {
			b = appendElems(AppendArrayHeader(b, 2), v.Elems[i:i+2], RESP3)
		}
		return b
	default:
		return v.append2(b, RESP3)
	}
}

// AppendArrayHeader opens an array whose n elements the caller appends.
func AppendArrayHeader(b []byte, n int) []byte { return redcon.AppendArray(b, n) }

func appendElems(b []byte, elems []Value, p Protocol) []byte {
	for i := range elems {
		b = elems[i].Append(b, p)
	}
	return b
}

func appendLine(b []byte, marker byte, text string) []byte {
	return append(append(append(b, marker), text...), "\r\n"...)
}

// Bytes estimates the length of v's encoding without building it. It is never far below the truth.
func (v Value) Bytes() int {
	const framing, number = 8, 16
	n := framing + len(v.Str)
	if v.Kind == KindInt || v.Kind == KindDouble {
		n += number
	}
	for i := range v.Elems {
		n += v.Elems[i].Bytes()
	}
	return n
}
