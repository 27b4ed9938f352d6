package raftfsm

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/lockserver/lockserver/store"
)

// A run of changes has no header. Each change is
//
//	operation  1 byte: the Op in the low five bits, the Cause in the high three
//	parts      1 byte: a bit for each part below that follows, in this order
//	space      1 byte            if absent, that of the change before
//	key        string            if absent, that of the change before
//	field      string            if absent, empty; or with partSameField the last one sent
//	value      string            if absent, empty
//	number     varint            if absent, 0
//	count      varint            if absent, 0
//	time       2 varints         what LeaseMs and WallOffsetMs gained on the change before
//
// A string is its length as a uvarint, then its bytes. The first change follows one
// of all zeros. The changes of one script mostly share key, field and time, so the
// later ones take a few bytes each.
const (
	partSpace = 1 << iota
	partKey
	partField
	partSameField
	partValue
	partNumber
	partCount
	partTime

	opBits = 5
)

// AppendChanges appends the encoding of changes to b.
func AppendChanges(b []byte, changes []store.Change) []byte {
	previous, lastField := &store.Change{}, ""
	for i := range changes {
		c := &changes[i]
		b = append(b, byte(c.Op)|byte(c.Cause)<<opBits, 0)
		partsAt, parts := len(b)-1, byte(0)
		if c.Space != previous.Space {
			b, parts = append(b, byte(c.Space)), parts|partSpace
		}
		if c.Key != previous.Key {
			b, parts = appendChangeText(b, c.Key), parts|partKey
		}
		switch c.Field {
		case "":
		case lastField:
			parts |= partSameField
		default:
			b, parts, lastField = appendChangeText(b, c.Field), parts|partField, c.Field
		}
		if c.Value != "" {
			b, parts = appendChangeText(b, c.Value), parts|partValue
		}
		if c.Number != 0 {
			b, parts = binary.AppendVarint(b, c.Number), parts|partNumber
		}
		if c.Count != 0 {
			b, parts = binary.AppendVarint(b, c.Count), parts|partCount
		}
		if c.At != previous.At {
			b = binary.AppendVarint(b, c.At.LeaseMs-previous.At.LeaseMs)
			b, parts = binary.AppendVarint(b, c.At.WallOffsetMs-previous.At.WallOffsetMs), parts|partTime
		}
		b[partsAt], previous = parts, c
	}
	return b
}

func appendChangeText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

var errChangeCut = errors.New("it is cut short or malformed")

// DecodeChanges appends to dst the changes in data, all of which AppendChanges wrote
// in one call. Their strings are parts of data.
func DecodeChanges(dst []store.Change, data string) ([]store.Change, error) {
	in := changeReader{rest: data}
	var c store.Change
	var lastField string
	for in.rest != "" {
		offset := len(data) - len(in.rest)
		operation, parts := in.byte(), in.byte()
		c = store.Change{
			Op: store.Op(operation & (1<<opBits - 1)), Cause: store.Cause(operation >> opBits),
			Space: c.Space, Key: c.Key, At: c.At,
		}
		if parts&partSpace != 0 {
			c.Space = store.Space(in.byte())
		}
		if parts&partKey != 0 {
			c.Key = in.text()
		}
		if parts&partField != 0 {
			lastField = in.text()
		}
		if parts&(partField|partSameField) != 0 {
			c.Field = lastField
		}
		if parts&partValue != 0 {
			c.Value = in.text()
		}
		if parts&partNumber != 0 {
			c.Number = in.signed()
		}
		if parts&partCount != 0 {
			c.Count = in.signed()
		}
		if parts&partTime != 0 {
			c.At.LeaseMs += in.signed()
			c.At.WallOffsetMs += in.signed()
		}
		if in.failed {
			return dst, fmt.Errorf("change at byte %d: %w", offset, errChangeCut)
		}
		dst = append(dst, c)
	}
	return dst, nil
}

// changeReader returns zero values once it has failed.
type changeReader struct {
	rest   string
	failed bool
}

func (r *changeReader) take(length uint64) string {
	if length > uint64(len(r.rest)) {
		r.rest, r.failed = "", true
		return ""
	}
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}

func (r *changeReader) byte() byte {
	if taken := r.take(1); taken != "" {
		return taken[0]
	}
	return 0
}

func (r *changeReader) unsigned() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.rest, r.failed = "", true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *changeReader) signed() int64 {
	zigzag := r.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *changeReader) text() string { return r.take(r.unsigned()) }
