package store

import (
	"iter"
	"math/rand/v2"

	"github.com/tidwall/btree"
)

// sparse is the part of full under which a page's entries go to the page before.
const sparse = 4

// pages is an ordered set of entries with copy-on-write copies.
type pages struct {
	bounds     *btree.BTreeG[bound]
	generation *generation // of the pages that may be changed in place
}

// A bound is the lowest key that a page may hold. The first page's is zero.
type bound struct {
	hash uint64
	name string
	page *page
}

func boundBefore(a, b bound) bool {
	return a.hash < b.hash || a.hash == b.hash && a.name < b.name
}

func newPages() pages {
	p := pages{bounds: newTree(boundBefore), generation: new(generation)}
	p.bounds.Set(bound{page: &noPage})
	return p
}

// noPage is nobody's to change.
var noPage page

func (p *pages) fork() pages {
	p.generation = new(generation)
	return pages{bounds: p.bounds.Copy(), generation: new(generation)}
}

func (p *pages) locate(hash uint64, name string) (found bound) {
	p.bounds.Descend(bound{hash: hash, name: name}, func(b bound) bool {
		found = b
		return false
	})
	return found
}

// edit is locate for a page that is about to change.
func (p *pages) edit(hash uint64, name string) bound {
	b := p.locate(hash, name)
	if b.page.generation != p.generation {
		b.page = b.page.slice(0, b.page.count, p.generation)
		p.bounds.Set(b)
	}
	return b
}

func (p *pages) get(hash uint64, name string) (entry, bool) {
	page := p.locate(hash, name).page
	if i, found := page.search(hash, name); found {
		return page.at(i), true
	}
	return entry{}, false
}

// put adds the entry of a name, or replaces it.
func (p *pages) put(name string, e entry) (replaced bool) {
	b := p.edit(e.hash, name)
	i, found := b.page.search(e.hash, name)
	if found {
		if old := b.page.at(i); e.record == nil && len(old.packed) == len(e.packed) { // as after most renewals
			copy(old.packed, e.packed)
			return true
		}
		b.page.remove(i)
	}
	if b.page.under(1) {
		b.page.insert(i, e)
		return found
	}
	half := b.page.count / 2
	upper := bound{hash: b.page.hashes[half], page: b.page.slice(half, b.page.count, p.generation)}
	if upper.hash == b.page.hashes[half-1] {
		upper.name = upper.page.at(0).key()
	}
	*b.page = *b.page.slice(0, half, p.generation)
	p.bounds.Set(upper)
	p.put(name, e)
	return found
}

// remove removes an entry that exists.
func (p *pages) remove(hash uint64, name string) {
	b := p.edit(hash, name)
	i, _ := b.page.search(hash, name)
	b.page.remove(i)
	switch {
	case b.page.under(sparse) && boundBefore(bound{}, b):
		p.bounds.Delete(b)
		for i := range b.page.count {
			e := b.page.at(i)
			p.put(e.key(), e)
		}
	case len(b.page.packed) < cap(b.page.packed)/2:
		*b.page = *b.page.slice(0, b.page.count, p.generation)
	}
}

// from iterates over the entries from a hash on.
func (p *pages) from(hash uint64) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		p.bounds.Ascend(p.locate(hash, ""), func(b bound) bool {
			for i, _ := b.page.search(hash, ""); i < b.page.count; i++ {
				if !yield(b.page.at(i)) {
					return false
				}
			}
			return true
		})
	}
}

// random needs at least one entry. It favours those of small pages.
func (p *pages) random() entry {
	for {
		if b, _ := p.bounds.GetAt(rand.IntN(p.bounds.Len())); b.page.count > 0 {
			return b.page.at(rand.IntN(b.page.count))
		}
	}
}
