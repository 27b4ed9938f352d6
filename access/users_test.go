package access

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var quiet = slog.New(slog.DiscardHandler)

func newFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "secret")
	rewrite(t, path, text)
	return path
}

func rewrite(t *testing.T, path, text string) {
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func accepts(users *Users, name, password string) bool {
	_, ok := users.Authenticate(name, password)
	return ok
}

func TestPasswordFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"bare":        "#é b",
		"newline":     "#é b\n",
		"CRLF":        "#é b\r\n",
		"CR":          "#é b\r",
		"BOM":         "\xef\xbb\xbf#é b\r\n",
		"UTF-16":      "\xff\xfe#\x00\xe9\x00 \x00b\x00\r\x00\n\x00",
		"blank lines": "\n  #é b \t\n\n",
	} {
		path := newFile(t, text)
		users, err := NewUsers(Credentials{PasswordFile: path}, quiet)
		require.NoError(t, err, name)
		assert.True(t, accepts(users, "", "#é b"), name)
		assert.True(t, accepts(users, "default", "#é b"), name)
		assert.False(t, accepts(users, "", ""), name)
		assert.False(t, accepts(users, "other", "#é b"), name)
		secret, err := ReadSecret(path)
		require.NoError(t, err, name)
		assert.Equal(t, "#é b", secret, name)
	}
}

func TestRoles(t *testing.T) {
	users, err := NewUsers(Credentials{UsersFile: newFile(t, "# team\r\nshop\tApp  two words\r\nroot ADMIN r\r\n")}, quiet)
	require.NoError(t, err)
	shop, _ := users.Authenticate("shop", "two words")
	assert.Equal(t, User{Name: "shop"}, shop)
	root, _ := users.Authenticate("root", "r")
	assert.Equal(t, User{Name: "root", Admin: true}, root)
	assert.False(t, accepts(users, "root", "two words"))
	assert.False(t, accepts(users, "roo", "tr"))
	assert.False(t, accepts(users, "", "r"))

	users, err = NewUsers(Credentials{UsersFile: newFile(t, "shop app s")}, quiet)
	require.NoError(t, err)
	shop, _ = users.Authenticate("shop", "s")
	assert.True(t, shop.Admin, "where no admin exists, everyone is one")
}

func TestRevokingTheLastAdminPromotesNobody(t *testing.T) {
	path := newFile(t, "shop app s3cret\nroot admin r00t")
	users, err := NewUsers(Credentials{UsersFile: path}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	rewrite(t, path, "shop app s3cret")
	assert.False(t, accepts(users, "root", "r00t"))
	shop, ok := users.Authenticate("shop", "s3cret")
	assert.True(t, ok)
	assert.False(t, shop.Admin)
}

func TestNoLoginRequired(t *testing.T) {
	empty, err := NewUsers(Credentials{}, quiet)
	require.NoError(t, err)
	for _, users := range []*Users{empty, nil} {
		assert.False(t, users.Required())
		assert.True(t, accepts(users, "default", "anything"))
		assert.False(t, accepts(users, "shop", "anything"))
	}
}

func TestPasswordsRotateAndABadEditChangesNothing(t *testing.T) {
	var log bytes.Buffer
	path := newFile(t, "shop app old")
	users, err := NewUsers(Credentials{UsersFile: path}, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	valid := func() [2]bool { return [2]bool{accepts(users, "shop", "old"), accepts(users, "shop", "new")} }

	assert.Equal(t, [2]bool{true, false}, valid())
	rewrite(t, path, "shop app old\nshop app new")
	assert.Equal(t, [2]bool{true, true}, valid())
	for _, bad := range []string{"", "shop hunter2"} {
		rewrite(t, path, bad)
		assert.Equal(t, [2]bool{true, true}, valid())
	}
	require.NoError(t, os.Remove(path))
	assert.Equal(t, [2]bool{true, true}, valid())
	rewrite(t, path, "shop app new")
	assert.Equal(t, [2]bool{false, true}, valid())

	assert.Equal(t, 3, strings.Count(log.String(), "cannot reload"), "each failure is logged once")
	assert.NotContains(t, log.String(), "hunter2")
}

func TestBadCredentialsNameTheCauseAndNoSecret(t *testing.T) {
	for want, c := range map[string]Credentials{
		"only one of":             {Password: "hunter2", UsersFile: "users"},
		"--password-file: open":   {PasswordFile: filepath.Join(t.TempDir(), "absent")},
		"is empty":                {PasswordFile: newFile(t, " \r\n")},
		"LOCKSERVER_PASSWORD is ": {Password: "\n"},
		"not a text file":         {PasswordFile: newFile(t, "h\x00u\x00")},
		"larger than 1 MiB":       {PasswordFile: newFile(t, strings.Repeat("x", maxFileBytes+1))},
		"line 2: expected":        {UsersFile: newFile(t, "\nshop hunter2 app")},
		"line 1: expected":        {UsersFile: newFile(t, "hunter2 app")},
		"another role":            {UsersFile: newFile(t, "a app hunter2\na admin hunter2")},
		"lines of their own":      {UsersFile: newFile(t, "a app hunter2 # until March")},
		"names no user":           {UsersFile: newFile(t, "# hunter2")},
	} {
		_, err := NewUsers(c, quiet)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestIsLoopback(t *testing.T) {
	for _, address := range []string{"127.0.0.1:1", "127.9.9.9", "[::1]:1", "::1", "[::1]", "LOCALHOST:1", "[::ffff:127.0.0.1]:1"} {
		assert.True(t, IsLoopback(address), address)
	}
	for _, address := range []string{"", ":1", "0.0.0.0:1", "[::]:1", "10.0.0.1:1", "localhost.example:1", "127.0.0.1.example"} {
		assert.False(t, IsLoopback(address), address)
	}
}
