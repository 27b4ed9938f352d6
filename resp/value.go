// Package resp is the Redis wire protocol: a bounded request reader, and reply values that encode
// as RESP2 or RESP3. It knows nothing of commands, sockets or Raft.
package resp

import "fmt"

// Kind is the type of a reply.
type Kind uint8

// The kinds of reply. Each comment gives the RESP2 form where it differs from RESP3.
const (
	KindNull      Kind = iota // a null bulk string
	KindNullArray             // a null array
	KindStatus
	KindError
	KindInt
	KindBulk
	KindDouble    // a bulk string
	KindBool      // 1 or 0
	KindBigNumber // a bulk string
	KindVerbatim  // a bulk string, without the "txt:" format that Str starts with
	KindArray
	KindSet   // an array
	KindPush  // an array
	KindMap   // a flat array; Elems alternate key and value
	KindPairs // a flat array; RESP3 nests each two Elems in an array of their own
)

// Value is a reply, independent of the protocol version. The zero Value is Null.
type Value struct {
	Kind  Kind
	Str   string
	Int   int64
	Float float64
	Elems []Value
}

// Replies that carry no data.
var (
	Null      = Value{}
	NullArray = Value{Kind: KindNullArray}
	OK        = Status("OK")
)

// Status is a simple string.
func Status(s string) Value { return Value{Kind: KindStatus, Str: s} }

// Error is an error reply. The message starts with its code, such as "ERR".
func Error(message string) Value { return Value{Kind: KindError, Str: message} }

// Errorf is Error with a formatted message.
func Errorf(format string, args ...any) Value { return Error(fmt.Sprintf(format, args...)) }

// Int is an integer.
func Int[T ~int | ~int64 | ~uint64](n T) Value { return Value{Kind: KindInt, Int: int64(n)} }

// Flag is the integer 1 or 0, in both protocols.
func Flag(set bool) Value {
	if set {
		return Int(1)
	}
	return Int(0)
}

// Bool is a RESP3 boolean.
func Bool(b bool) Value { return Value{Kind: KindBool, Int: Flag(b).Int} }

// Bulk is a binary-safe string.
func Bulk(s string) Value { return Value{Kind: KindBulk, Str: s} }

// Double is a floating-point number.
func Double(f float64) Value { return Value{Kind: KindDouble, Float: f} }

// Text is a verbatim string, to be shown to a person as it is.
func Text(s string) Value { return Value{Kind: KindVerbatim, Str: "txt:" + s} }

// Array is an ordered list.
func Array(elems ...Value) Value { return Value{Kind: KindArray, Elems: elems} }

// Set is an unordered list.
func Set(elems ...Value) Value { return Value{Kind: KindSet, Elems: elems} }

// Push is a message that answers no request.
func Push(elems ...Value) Value { return Value{Kind: KindPush, Elems: elems} }

// Map takes keys and values in turn.
func Map(elems ...Value) Value { return Value{Kind: KindMap, Elems: elems} }

// Pairs takes the two halves of each pair in turn, such as members and their scores.
func Pairs(elems ...Value) Value { return Value{Kind: KindPairs, Elems: elems} }

// Bulks makes a bulk string of each string.
func Bulks(strings ...string) []Value {
	elems := make([]Value, len(strings))
	for i, s := range strings {
		elems[i] = Bulk(s)
	}
	return elems
}

// IsError reports whether v is an error reply.
func (v Value) IsError() bool { return v.Kind == KindError }
