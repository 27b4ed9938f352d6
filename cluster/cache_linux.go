package cluster

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropCached makes the next reads of a synced file come from the disk. After a failed write or
// sync, Linux keeps the data in its cache as if it were on the disk, and later syncs pass it over.
func dropCached(f *os.File) error { return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }
