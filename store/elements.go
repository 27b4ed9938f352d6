package store

// A list is a tree of elements ordered by position, whose subtree counts give
// access by index. Positions are not state: replicas agree only on the order.
type element struct {
	position int64
	value    string
}

const (
	// pushGap leaves room for insertions between pushed elements, and for 2^47
	// pushes at either end of a list that never empties.
	pushGap = 1 << 16
	// spreadGap is the least room that spread leaves between elements.
	spreadGap = 1 << 6
)

func elementBefore(a, b element) bool { return a.position < b.position }

func (e element) bytes() int64 { return elementBytes + int64(len(e.value)) }

func (r *record) applyListEdit(c *Change, u *undo) error {
	tree, index := r.large.elements, int(c.Number)
	switch c.Op {
	case OpListInsert:
		if index < 0 || index > tree.Len() {
			return errRange
		}
		r.bytes += r.insertElement(index, keep(c.Value)).bytes()
		u.kind, u.content = undoContent, func(r *record) { r.large.elements.DeleteAt(index) }
	case OpListSet:
		if index < 0 || index >= tree.Len() {
			return errRange
		}
		old := r.replaceElement(index, keep(c.Value))
		r.bytes += int64(len(c.Value) - len(old))
		u.kind, u.content = undoContent, func(r *record) { r.replaceElement(index, old) }
	case OpListRemoveRange:
		if !c.within(tree.Len()) {
			return errRange
		}
		for range c.Count {
			old, _ := tree.DeleteAt(index)
			r.bytes -= old.bytes()
			if !c.inBulk() {
				u.kind, u.content = undoContent, func(r *record) { r.insertElement(index, old.value) }
			}
		}
	default:
		for _, position := range r.matchElements(c.Value, c.Count) {
			old, _ := tree.Delete(element{position: position})
			r.bytes -= old.bytes()
		}
	}
	return nil
}

func (r *record) replaceElement(index int, value string) (old string) {
	e, _ := r.large.elements.GetAt(index)
	r.large.elements.Set(element{e.position, value})
	return e.value
}

func (r *record) insertElement(index int, value string) element {
	low, high := r.bounds(index, index)
	if high-low < 2 {
		r.spread(index)
		low, high = r.bounds(index, index)
	}
	e := element{low + (high-low)/2, value}
	r.large.elements.Set(e)
	return e
}

// bounds returns the positions on either side of the elements from start up to end.
// Past an end of the list it makes one up that leaves pushGap for each and one more.
func (r *record) bounds(start, end int) (low, high int64) {
	before, hasBefore := r.large.elements.GetAt(start - 1)
	after, hasAfter := r.large.elements.GetAt(end)
	room := int64(end-start+2) * pushGap
	switch {
	case !hasAfter:
		return before.position, before.position + room
	case !hasBefore:
		return after.position - room, after.position
	default:
		return before.position, after.position
	}
}

// spread makes room at an index by evening out the smallest run around it that has some.
func (r *record) spread(index int) {
	tree := r.large.elements
	for reach := 4; ; reach *= 2 {
		start, end := max(index-reach, 0), min(index+reach, tree.Len())
		low, high := r.bounds(start, end)
		gap := (high - low) / int64(end-start+1)
		if gap < spreadGap {
			continue
		}
		run := make([]element, end-start)
		for i := range run {
			run[i], _ = tree.DeleteAt(start)
		}
		for i, e := range run {
			tree.Set(element{low + int64(i+1)*gap, e.value})
		}
		return
	}
}

// matchElements returns the positions of the elements that RemoveValue removes.
func (r *record) matchElements(value string, count int64) (positions []int64) {
	iterate := r.large.elements.Scan
	if count < 0 {
		iterate, count = r.large.elements.Reverse, -count
	}
	iterate(func(e element) bool {
		if e.value == value {
			positions = append(positions, e.position)
		}
		return count <= 0 || int64(len(positions)) < count
	})
	return positions
}
