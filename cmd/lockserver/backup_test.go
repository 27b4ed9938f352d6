package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBackupOfSeveralChunksIsRestoredAndADamagedOneIsNot(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("0123456789", 250_000)
	addr, _ := serve(t, "--ephemeral")
	_, err := connect(t, addr).Do("SET", "large", large)
	require.NoError(t, err)

	file := writeFile(t, "an earlier backup")
	_, err = run(t, "backup", file, "-s", addr)
	require.ErrorContains(t, err, "--replace")
	_, err = run(t, "backup", file, "--replace", "-s", "127.0.0.1:0")
	require.Error(t, err)
	kept, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, "an earlier backup", string(kept))
	mustRun(t, "backup", file, "--replace", "-s", addr)
	files, err := os.ReadDir(filepath.Dir(file))
	require.NoError(t, err)
	assert.Len(t, files, 1, "a partial file is left")

	data := t.TempDir()
	assert.Contains(t, mustRun(t, "restore", file, "--data", data), "with 1 keys")
	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	for want, damaged := range map[string]string{
		"checksum":         strings.Replace(string(whole), "789", "798", 1),
		"cut short":        string(whole[:len(whole)-1]),
		"not a lockserver": "REDIS0011",
		"format version 9": strings.Replace(string(whole), "\n\x00\x00\x00\x01", "\n\x00\x00\x00\x09", 1),
	} {
		_, err := run(t, "restore", writeFile(t, damaged), "--data", data, "--replace")
		assert.ErrorContains(t, err, want)
	}

	addr, _ = serve(t, "--data", data)
	restored := connect(t, addr)
	got, err := redis.String(restored.Do("GET", "large"))
	require.NoError(t, err)
	assert.Zero(t, strings.Compare(large, got))
	_, err = restored.Do("SET", "lock", "me", "NX")
	assert.ErrorContains(t, err, "quarantine")
}
