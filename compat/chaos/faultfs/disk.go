// Package faultfs is a FUSE file system in memory that can lose power, hang, fill up and fail. It
// keeps no more than POSIX promises: a file's bytes once the file is synced, and a name once its
// directory is. It knows nothing of the programs that use it.
//
// The process that serves a Disk must not open files on it: it could wait for itself.
package faultfs

import (
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// syncTime is how long a sync takes, so that a fault can come between a write and its sync.
const syncTime = time.Millisecond

// Disk is one mounted file system. One goroutine at a time may call its methods.
type Disk struct {
	dir    string
	server *fuse.Server

	mu         sync.Mutex // guards the rest, and all objects
	root       *object
	lastID     uint64
	writeError syscall.Errno
	syncError  syscall.Errno
	lying      bool
	refused    bool
	hang       *hang
}

// hang holds syncs until it is over.
type hang struct {
	over    chan struct{}
	aborted bool
	waiting int
}

// Mount mounts an empty disk on a directory.
func Mount(dir string) (*Disk, error) {
	d := &Disk{dir: dir}
	d.root = d.newObject(fuse.S_IFDIR | 0o700)
	return d, d.mount()
}

func (d *Disk) mount() (err error) {
	cached := time.Hour // only the kernel changes a mounted disk
	files := fs.NewNodeFS(&node{disk: d, object: d.root}, &fs.Options{EntryTimeout: &cached, AttrTimeout: &cached})
	if d.server, err = fuse.NewServer(files, d.dir, &fuse.MountOptions{DirectMount: true, FsName: "faultfs", DisableXAttrs: true}); err != nil {
		return err
	}
	go d.server.Serve() // until Unmount

	// WaitMount opens a file without O_CLOEXEC. A child forked meanwhile would keep the disk busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return d.server.WaitMount()
}

// Unmount needs every program that used the disk to have exited.
func (d *Disk) Unmount() error { return d.server.Unmount() }

func (d *Disk) locked(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f()
}

// LosePower drops all that was not synced, and the kernel's cache. With luck, which may be nil, each
// unsynced sector has an even chance to have reached the disk. No program may be using the disk.
func (d *Disk) LosePower(luck *rand.Rand) error {
	return d.remount(func() { d.root.revert(luck) })
}

// Erase empties the disk. No program may be using it.
func (d *Disk) Erase() error {
	return d.remount(func() { d.root = d.newObject(d.root.mode) })
}

func (d *Disk) remount(change func()) error {
	if err := d.Unmount(); err != nil {
		return errors.Join(errors.New("the disk is still in use"), err)
	}
	d.locked(change)
	return d.mount()
}

// Fill makes each write fail with ENOSPC, until Heal.
func (d *Disk) Fill() { d.locked(func() { d.writeError = syscall.ENOSPC }) }

// FailSyncs makes each sync fail with EIO, until Heal. As on Linux's own file systems, the data of
// a failed sync never reaches the disk, though the kernel's cache may go on showing it.
func (d *Disk) FailSyncs() { d.locked(func() { d.syncError = syscall.EIO }) }

// Lie makes each sync succeed and do nothing, until Heal.
func (d *Disk) Lie() { d.locked(func() { d.lying = true }) }

// Hang makes each sync wait for Heal or Abort.
func (d *Disk) Hang() {
	d.locked(func() {
		if d.hang == nil {
			d.hang = &hang{over: make(chan struct{})}
		}
	})
}

// Hanging reports whether a sync is waiting.
func (d *Disk) Hanging() (waiting bool) {
	d.locked(func() { waiting = d.hang != nil && d.hang.waiting > 0 })
	return waiting
}

// Abort ends a hang, and fails its syncs. A killed program cannot exit while one is waiting.
func (d *Disk) Abort() { d.locked(func() { d.endHang(true) }) }

// Heal ends all faults, and reports whether Fill or FailSyncs made anything fail. Syncs that were
// waiting succeed.
func (d *Disk) Heal() (refused bool) {
	d.locked(func() {
		refused = d.refused
		d.writeError, d.syncError, d.lying, d.refused = 0, 0, false, false
		d.endHang(false)
	})
	return refused
}

// refuses notes whether the caller is about to fail with one of the disk's errors.
func (d *Disk) refuses(errno syscall.Errno) bool {
	d.refused = d.refused || errno != 0
	return errno != 0
}

func (d *Disk) endHang(aborted bool) {
	if d.hang != nil {
		d.hang.aborted = aborted
		close(d.hang.over)
		d.hang = nil
	}
}

func (d *Disk) sync(o *object) syscall.Errno {
	time.Sleep(syncTime)
	d.mu.Lock()
	defer d.mu.Unlock()
	if h := d.hang; h != nil {
		h.waiting++
		d.mu.Unlock()
		<-h.over
		d.mu.Lock()
		if h.aborted {
			return syscall.EIO
		}
	}
	if d.refuses(d.syncError) {
		clear(o.dirty)
	} else if !d.lying {
		o.persist()
	}
	return d.syncError
}
