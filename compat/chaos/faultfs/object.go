package faultfs

import (
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// sectorBytes is the unit that a disk writes whole or not at all.
const sectorBytes = 512

type sector [sectorBytes]byte

// object is a file or a directory, both as programs see it and as it was last synced.
type object struct {
	id    uint64
	mode  uint32
	links uint32 // 0 once its name is gone

	size, syncedSize int64
	dirty, synced    map[int64]*sector // by number; a missing sector is all zeros

	names, syncedNames map[string]*object
}

func (d *Disk) newObject(mode uint32) *object {
	d.lastID++
	return &object{
		id: d.lastID, mode: mode, links: 1, dirty: map[int64]*sector{}, synced: map[int64]*sector{},
		names: map[string]*object{}, syncedNames: map[string]*object{},
	}
}

func (o *object) describe(attr *fuse.Attr) {
	attr.Ino, attr.Mode, attr.Size, attr.Nlink = o.id, o.mode, uint64(o.size), o.links
}

// unlink removes a name, if the directory has it and it is no directory with names of its own.
func (o *object) unlink(name string) syscall.Errno {
	if named := o.names[name]; named != nil {
		if len(named.names) > 0 {
			return syscall.ENOTEMPTY
		}
		named.links = 0
	}
	delete(o.names, name)
	return 0
}

func (o *object) sector(number int64) sector {
	if s := o.dirty[number]; s != nil {
		return *s
	}
	if s := o.synced[number]; s != nil {
		return *s
	}
	return sector{}
}

func (o *object) read(into []byte, offset int64) []byte {
	into = into[:max(0, min(int64(len(into)), o.size-offset))]
	for rest := into; len(rest) > 0; {
		s := o.sector(offset / sectorBytes)
		copied := copy(rest, s[offset%sectorBytes:])
		rest, offset = rest[copied:], offset+int64(copied)
	}
	return into
}

func (o *object) write(data []byte, offset int64) {
	for len(data) > 0 {
		s := o.sector(offset / sectorBytes)
		copied := copy(s[offset%sectorBytes:], data)
		o.dirty[offset/sectorBytes] = &s
		data, offset = data[copied:], offset+int64(copied)
	}
	o.size = max(o.size, offset)
}

func (o *object) truncate(size int64) {
	if size < o.size {
		o.write(make([]byte, o.size-size), size)
	}
	o.size = size
}

func (o *object) persist() {
	maps.Copy(o.synced, o.dirty)
	clear(o.dirty)
	o.syncedSize, o.syncedNames = o.size, maps.Clone(o.names)
}

// revert takes the object, and all below it, back to what a power loss leaves.
func (o *object) revert(luck *rand.Rand) {
	for _, number := range slices.Sorted(maps.Keys(o.dirty)) {
		if luck == nil || luck.IntN(2) == 0 || number*sectorBytes >= o.syncedSize {
			delete(o.dirty, number)
		}
	}
	o.size, o.names, o.links = o.syncedSize, o.syncedNames, 1
	o.persist()
	for _, name := range slices.Sorted(maps.Keys(o.names)) {
		o.names[name].revert(luck)
	}
}
