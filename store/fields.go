package store

import (
	"slices"

	"github.com/tidwall/btree"
)

// smallFields is how many fields a hash or set keeps in insertion order, as Redis
// does by default. One that has outgrown it stays a tree.
const smallFields = 128

// A field is an entry of a hash, or a member of a set or sorted set.
type field struct {
	hash        uint64 // of name, in a tree only
	name, value string
	number      uint64 // in a hash the revision at which it appeared; in a sorted set its score's bits
	grant       *grant
}

func fieldBefore(a, b field) bool {
	return a.hash < b.hash || a.hash == b.hash && a.name < b.name
}

func (f field) bytes() int64 { return fieldBytes + int64(len(f.name)+len(f.value)) }

func (r *record) fieldTree() *btree.BTreeG[field] {
	if r.large == nil {
		return nil
	}
	return r.large.fields
}

func (r *record) fieldIndex(name string) int {
	for i := range r.fields {
		if r.fields[i].name == name {
			return i
		}
	}
	return -1
}

func (r *record) field(name string) (field, bool) {
	if tree := r.fieldTree(); tree != nil {
		return tree.Get(field{hash: hashName(name), name: name})
	}
	if i := r.fieldIndex(name); i >= 0 {
		return r.fields[i], true
	}
	return field{}, false
}

func (r *record) eachField(visit func(field) bool) {
	if tree := r.fieldTree(); tree != nil {
		tree.Scan(visit)
	}
	for _, f := range r.fields {
		if !visit(f) {
			return
		}
	}
}

func (r *record) setFields(fields []field) { r.fields, r.sliced = fields, uint8(len(fields)) }

// putField adds a field or replaces its namesake.
func (r *record) putField(f field) {
	if tree := r.fieldTree(); tree != nil {
		f.hash = hashName(f.name)
		tree.Set(f)
	} else if i := r.fieldIndex(f.name); i >= 0 {
		r.fields[i] = f
	} else {
		r.setFields(append(r.fields, f))
	}
}

// removeField removes a field that exists, and returns its place for restoreField.
func (r *record) removeField(name string) (position int) {
	if tree := r.fieldTree(); tree != nil {
		tree.Delete(field{hash: hashName(name), name: name})
		return 0
	}
	position = r.fieldIndex(name)
	r.setFields(slices.Delete(r.fields, position, position+1))
	return position
}

func (r *record) restoreField(f field, position int) {
	if r.fieldTree() != nil {
		r.putField(f)
	} else {
		r.setFields(slices.Insert(r.fields, position, f))
	}
}

// outgrows reports whether setting the field would overfill a small hash or set.
func (r *record) outgrows(name string) bool {
	return len(r.fields) == smallFields && r.fieldIndex(name) < 0
}

func (r *record) growFields() {
	small := r.fields
	r.setFields(nil)
	r.large = &large{fields: newTree(fieldBefore)}
	for _, f := range small {
		r.putField(f)
	}
}

func (r *record) applySetField(c *Change, u *undo, revision uint64) {
	f, exists := r.field(c.Field)
	if exists {
		u.kind = undoField
		r.bytes -= f.bytes()
	} else {
		u.kind, f = undoNewField, field{name: keep(c.Field)}
	}
	u.field = f
	if r.kind == Hash {
		f.value = keep(c.Value)
		if !exists {
			f.number = revision
		}
	}
	r.bytes += f.bytes()
	r.putField(f)
}

func (r *record) applyDeleteField(c *Change, u *undo) error {
	f, exists := r.field(c.Field)
	if !exists {
		return errNoField
	}
	if f.grant != nil {
		return errGrant
	}
	u.kind, u.field, u.position = undoOldField, f, r.removeField(f.name)
	r.bytes -= f.bytes()
	return nil
}
