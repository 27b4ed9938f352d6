package store

import (
	"encoding/binary"
	"slices"
	"strings"
)

// A page is full with so many entries, or bytes of them. An edit moves those bytes, and the first
// one after a snapshot copies them.
const (
	pageKeys  = 256
	pageBytes = 32 << 10
)

// An entry is a key in a page: either packed, as its part of a dump, or boxed.
type entry struct {
	hash   uint64
	packed []byte
	boxed
}

type boxed struct {
	name   string
	record *record
}

// compareName does not allocate.
func (e entry) compareName(name string) int {
	if e.record != nil {
		return strings.Compare(e.name, name)
	}
	switch own, _ := e.cutName(); {
	case string(own) == name:
		return 0
	case string(own) < name:
		return -1
	default:
		return 1
	}
}

func (e entry) cutName() (name, rest []byte) {
	length, start := binary.Uvarint(e.packed)
	return e.packed[start:][:length], e.packed[start:][length:]
}

func (e entry) key() string {
	if e.record != nil {
		return e.name
	}
	name, _ := e.cutName()
	return string(name)
}

// A page is a run of entries, by hash and then name. Packed ones hold no pointer, so the garbage
// collector has a few objects to mark for a page, not five for each lock.
type page struct {
	generation *generation
	packed     []byte
	boxed      []boxed
	count      int
	ends       [pageKeys]uint16 // in packed; a boxed entry has no bytes there
	hashes     [pageKeys]uint64
}

// under reports whether the page is less than a given part of full.
func (p *page) under(part int) bool { return p.count < pageKeys/part && len(p.packed) < pageBytes/part }

func (p *page) start(i int) int {
	if i == 0 {
		return 0
	}
	return int(p.ends[i-1])
}

func (p *page) boxedBefore(i int) (count int) {
	if len(p.packed) == 0 {
		return i
	}
	for j := range i {
		if p.start(j) == int(p.ends[j]) {
			count++
		}
	}
	return count
}

// at returns an entry whose packed bytes are valid until the page changes.
func (p *page) at(i int) entry {
	e := entry{hash: p.hashes[i], packed: p.packed[p.start(i):p.ends[i]]}
	if len(e.packed) == 0 {
		e.boxed = p.boxed[p.boxedBefore(i)]
	}
	return e
}

// search returns the place of a key, or where it belongs.
func (p *page) search(hash uint64, name string) (i int, found bool) {
	for i, _ = slices.BinarySearch(p.hashes[:p.count], hash); i < p.count && p.hashes[i] == hash; i++ {
		if order := p.at(i).compareName(name); order >= 0 {
			return i, order == 0
		}
	}
	return i, false
}

// insert copies the entry into a page that has room.
func (p *page) insert(i int, e entry) {
	if e.record != nil {
		p.boxed = slices.Insert(p.boxed, p.boxedBefore(i), e.boxed)
	}
	p.packed = slices.Insert(p.packed, p.start(i), e.packed...)
	for j := p.count; j >= i; j-- {
		p.ends[j] = uint16(p.start(j) + len(e.packed))
	}
	copy(p.hashes[i+1:], p.hashes[i:p.count])
	p.hashes[i] = e.hash
	p.count++
}

func (p *page) remove(i int) {
	start, end := p.start(i), int(p.ends[i])
	if start == end {
		place := p.boxedBefore(i)
		p.boxed = slices.Delete(p.boxed, place, place+1)
	}
	p.packed = slices.Delete(p.packed, start, end)
	copy(p.hashes[i:], p.hashes[i+1:p.count])
	p.count--
	for j := i; j < p.count; j++ {
		p.ends[j] = p.ends[j+1] - uint16(end-start)
	}
}

// slice copies some entries to a new page, which takes no more memory than they need.
func (p *page) slice(from, to int, g *generation) *page {
	part := &page{
		generation: g, count: to - from,
		packed: append([]byte(nil), p.packed[p.start(from):p.start(to)]...),
		boxed:  append([]boxed(nil), p.boxed[p.boxedBefore(from):p.boxedBefore(to)]...),
	}
	copy(part.hashes[:], p.hashes[from:to])
	for i := range part.count {
		part.ends[i] = p.ends[from+i] - uint16(p.start(from))
	}
	return part
}
