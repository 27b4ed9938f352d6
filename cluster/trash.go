package cluster

import (
	"os"
	"sync"
	"syscall"
)

// trash frees the space of deleted files a step at a time. The disk would otherwise discard a whole
// file at once, and the log's syncs would wait for that: 35 ms for 100 MB.
// Its own errors do not matter, since closing a file frees what is left of it.
type trash struct {
	mu    sync.Mutex
	files []deletedFile
}

type deletedFile struct {
	*os.File
	size int64
}

// remove calls unlink, which deletes the file at path and reports whether it has no reader.
func (t *trash) remove(path string, unlink func() (unread bool)) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	unread := unlink()
	if err != nil {
		return
	}
	// A file that still has a name, such as somebody's hard link, must stay whole.
	info, err := f.Stat()
	if err != nil || !unread || info.Sys().(*syscall.Stat_t).Nlink > 0 {
		_ = f.Close()
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files = append(t.files, deletedFile{f, info.Size()})
}

func (t *trash) empty() {
	t.mu.Lock()
	files := t.files
	t.files = nil
	t.mu.Unlock()
	for _, f := range files {
		for f.size > 0 {
			f.size = max(0, f.size-diskStepBytes)
			_ = f.Truncate(f.size)
		}
		_ = f.Close()
	}
}
