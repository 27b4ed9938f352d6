//go:build !linux

package cluster

import "os"

func dropCached(*os.File) error { return nil }

func syncData(f *os.File) error { return f.Sync() }

func yieldCore() {}
