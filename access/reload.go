package access

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes leaves room for a large CA bundle, and stops a mistaken path
// from filling memory.
const maxFileBytes = 1 << 20

// reloading is a value parsed from files, which follows their contents.
type reloading[T any] struct {
	paths []string
	parse func(contents [][]byte) (T, error)
	log   *slog.Logger

	mu       sync.Mutex
	contents [][]byte // as last read, whether or not they parsed
	value    T        // from the last contents that parsed
	warned   string   // the last failure logged, so that each is logged once
}

func newReloading[T any](log *slog.Logger, parse func([][]byte) (T, error), paths ...string) (*reloading[T], error) {
	if log == nil {
		log = slog.Default()
	}
	r := &reloading[T]{paths: paths, parse: parse, log: log}
	if _, err := r.refresh(); err != nil {
		return nil, err
	}
	return r, nil
}

// get returns the value of the files as they are now, or else the last good one.
func (r *reloading[T]) get() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed, err := r.refresh()
	switch {
	case err != nil && err.Error() != r.warned:
		r.warned = err.Error()
		r.log.Warn("cannot reload; the last good version stays in force", "files", r.paths, "error", err)
	case changed:
		r.warned = ""
		r.log.Info("reloaded", "files", r.paths)
	}
	return r.value
}

func (r *reloading[T]) refresh() (changed bool, err error) {
	contents := make([][]byte, len(r.paths))
	for i, path := range r.paths {
		if contents[i], err = readText(path); err != nil {
			return false, err
		}
	}
	if slices.EqualFunc(contents, r.contents, bytes.Equal) {
		return false, nil
	}
	r.contents = contents
	value, err := r.parse(contents)
	if err != nil {
		return false, err
	}
	r.value = value
	return true, nil
}

// readText reads a small file that a person saved. A byte order mark selects
// the encoding and is dropped; without one the bytes stay as they are.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB: is it the right file?", path)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s is not a text file: save it as UTF-8, and write random bytes as base64", path)
	}
	return text, nil
}
