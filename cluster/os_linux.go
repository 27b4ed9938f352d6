package cluster

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropCached makes the next reads of a synced file come from the disk. After a failed write or
// sync, Linux keeps the data in its cache as if it were on the disk, and later syncs pass it over.
func dropCached(f *os.File) error { return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }

// syncData is Sync without the file's times, whose update would cost a second write.
func syncData(f *os.File) error { return os.NewSyscallError("fdatasync", unix.Fdatasync(int(f.Fd()))) }

// yieldCore lets a process on this machine go on that this thread's wake-up has interrupted.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
