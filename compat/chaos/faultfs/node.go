package faultfs

import (
	"context"
	"maps"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

const permissionBits = 0o7777

// node is an object as the kernel sees it during one mount.
type node struct {
	fs.Inode
	disk   *Disk
	object *object
}

var _ interface {
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeLookuper
	fs.NodeReaddirer
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
	fs.NodeOpener
	fs.NodeReader
	fs.NodeWriter
	fs.NodeAllocater
	fs.NodeFsyncer
} = (*node)(nil)

func (n *node) lock() (unlock func()) {
	n.disk.mu.Lock()
	return n.disk.mu.Unlock
}

func (n *node) inode(ctx context.Context, o *object, out *fuse.EntryOut) *fs.Inode {
	o.describe(&out.Attr)
	return n.NewInode(ctx, &node{disk: n.disk, object: o}, fs.StableAttr{Mode: o.mode &^ permissionBits, Ino: o.id})
}

func (n *node) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	defer n.lock()()
	n.object.describe(&out.Attr)
	return 0
}

func (n *node) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	defer n.lock()()
	if size, ok := in.GetSize(); ok {
		n.object.truncate(int64(size))
	}
	if mode, ok := in.GetMode(); ok {
		n.object.mode = n.object.mode&^permissionBits | mode
	}
	n.object.describe(&out.Attr)
	return 0
}

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer n.lock()()
	if o := n.object.names[name]; o != nil {
		return n.inode(ctx, o, out), 0
	}
	return nil, syscall.ENOENT
}

func (n *node) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	defer n.lock()()
	var entries []fuse.DirEntry
	for _, name := range slices.Sorted(maps.Keys(n.object.names)) {
		o := n.object.names[name]
		entries = append(entries, fuse.DirEntry{Name: name, Mode: o.mode, Ino: o.id})
	}
	return fs.NewListDirStream(entries), 0
}

func (n *node) add(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer n.lock()()
	if n.disk.refuses(n.disk.writeError) {
		return nil, n.disk.writeError
	}
	o := n.disk.newObject(mode)
	n.object.names[name] = o
	return n.inode(ctx, o, out), 0
}

func (n *node) Create(ctx context.Context, name string, _, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	inode, errno := n.add(ctx, name, fuse.S_IFREG|mode&permissionBits, out)
	return inode, nil, 0, errno
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(ctx, name, fuse.S_IFDIR|mode&permissionBits, out)
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	defer n.lock()()
	return n.object.unlink(name)
}

func (n *node) Rmdir(ctx context.Context, name string) syscall.Errno { return n.Unlink(ctx, name) }

func (n *node) Rename(_ context.Context, name string, parent fs.InodeEmbedder, newName string, _ uint32) syscall.Errno {
	defer n.lock()()
	moved, into := n.object.names[name], parent.(*node).object
	if errno := into.unlink(newName); errno != 0 {
		return errno
	}
	delete(n.object.names, name)
	into.names[newName] = moved
	return 0
}

func (n *node) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_KEEP_CACHE, 0
}

func (n *node) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	defer n.lock()()
	return fuse.ReadResultData(n.object.read(into, offset)), 0
}

func (n *node) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	defer n.lock()()
	if n.disk.refuses(n.disk.writeError) {
		return 0, n.disk.writeError
	}
	n.object.write(data, offset)
	return uint32(len(data)), 0
}

func (n *node) Allocate(_ context.Context, _ fs.FileHandle, offset, size uint64, _ uint32) syscall.Errno {
	defer n.lock()()
	if !n.disk.refuses(n.disk.writeError) {
		n.object.size = max(n.object.size, int64(offset+size))
	}
	return n.disk.writeError
}

// Fsync serves files and directories. It ignores interrupts, as a real disk does.
func (n *node) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	return n.disk.sync(n.object)
}
