//go:build !linux

package cluster

import "os"

func dropCached(*os.File) error { return nil }
