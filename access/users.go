package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode"
)

// DefaultUser is the user of AUTH with a password alone, as in Redis.
const DefaultUser = "default"

// Credentials says where passwords come from. At most one field is set; with
// none, nobody has to log in.
type Credentials struct {
	// Password is the one password of DefaultUser.
	Password string
	// PasswordFile holds the passwords of DefaultUser, one a line.
	PasswordFile string
	// UsersFile holds lines of "name role password", where role is app or admin.
	// A name on several lines has several passwords.
	UsersFile string
}

// User is someone who has logged in.
type User struct {
	Name string
	// Admin is true for an admin, and for everyone where no admin exists.
	Admin bool
}

// Users checks passwords. It is safe for concurrent use. A nil *Users asks for no login.
type Users struct {
	logins func() []login // nil when nobody has to log in
}

// login is one name and password that is accepted.
type login struct {
	digest [sha256.Size]byte
	user   User
}

// NewUsers reads the credentials. A nil log means slog.Default.
func NewUsers(c Credentials, log *slog.Logger) (*Users, error) {
	given := slices.DeleteFunc([]string{c.Password, c.PasswordFile, c.UsersFile}, func(s string) bool { return s == "" })
	switch {
	case len(given) > 1:
		return nil, errors.New("give only one of LOCKSERVER_PASSWORD, --password-file and --users-file")
	case c.Password != "":
		logins, err := parsePasswords("LOCKSERVER_PASSWORD", []byte(c.Password))
		if err != nil {
			return nil, err
		}
		return &Users{logins: func() []login { return logins }}, nil
	case c.PasswordFile != "":
		return usersFromFile("--password-file", c.PasswordFile, parsePasswords, log)
	case c.UsersFile != "":
		return usersFromFile("--users-file", c.UsersFile, usersParser(), log)
	}
	return &Users{}, nil
}

func usersFromFile(flag, path string, parse func(path string, text []byte) ([]login, error), log *slog.Logger) (*Users, error) {
	file, err := newReloading(log, func(contents [][]byte) ([]login, error) { return parse(path, contents[0]) }, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return &Users{logins: file.get}, nil
}

// Required reports whether a client has to log in. It never changes. When it is
// false, every client is DefaultUser with the admin's rights.
func (u *Users) Required() bool { return u != nil && u.logins != nil }

// Authenticate checks a name and password, in a time that reveals neither.
// An empty name means DefaultUser. Where no login is required, DefaultUser is
// accepted with any password, as in Redis.
func (u *Users) Authenticate(name, password string) (user User, ok bool) {
	if name == "" {
		name = DefaultUser
	}
	if !u.Required() {
		if name != DefaultUser {
			return User{}, false
		}
		return User{Name: DefaultUser, Admin: true}, true
	}
	offered := digest(name, password)
	for _, l := range u.logins() {
		if subtle.ConstantTimeCompare(l.digest[:], offered[:]) == 1 {
			user, ok = l.user, true
		}
	}
	return user, ok
}

func digest(name, password string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(name), name, password))
}

func parsePasswords(path string, text []byte) ([]login, error) {
	passwords, err := parseSecrets(path, text)
	logins := make([]login, len(passwords))
	for i, password := range passwords {
		logins[i] = login{digest(DefaultUser, password), User{Name: DefaultUser, Admin: true}}
	}
	return logins, err
}

// parseUsers never quotes a line in an error: any word of a bad one may be a password.
func parseUsers(path string, text []byte) ([]login, error) {
	var logins []login
	admin := map[string]bool{}
	for i, line := range lines(text) {
		if line == "" || line[0] == '#' {
			continue
		}
		name, rest := cutWord(line)
		role, password := cutWord(rest)
		isAdmin := strings.EqualFold(role, "admin")
		if password == "" || !isAdmin && !strings.EqualFold(role, "app") {
			return nil, fmt.Errorf(`%s line %d: expected "NAME app PASSWORD" or "NAME admin PASSWORD"`, path, i+1)
		}
		if slices.ContainsFunc(strings.Fields(password)[1:], func(word string) bool { return word[0] == '#' }) {
			return nil, fmt.Errorf("%s line %d: a # after the password could be a comment or part of it: put comments on lines of their own", path, i+1)
		}
		if was, seen := admin[name]; seen && was != isAdmin {
			return nil, fmt.Errorf("%s line %d: an earlier line gives this user another role", path, i+1)
		}
		admin[name] = isAdmin
		logins = append(logins, login{digest(name, password), User{Name: name, Admin: isAdmin}})
	}
	if len(logins) == 0 {
		return nil, fmt.Errorf(`%s names no user: add a line such as "default app PASSWORD"`, path)
	}
	return logins, nil
}

// usersParser makes every user an admin where a file names none. A reload never does:
// revoking the last admin's line must not hand that right to each app.
func usersParser() func(path string, text []byte) ([]login, error) {
	var hadAdmin bool
	return func(path string, text []byte) ([]login, error) {
		logins, err := parseUsers(path, text)
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(logins, func(l login) bool { return l.user.Admin }):
			hadAdmin = true
		case !hadAdmin:
			for i := range logins {
				logins[i].user.Admin = true
			}
		}
		return logins, nil
	}
}

func cutWord(s string) (word, rest string) {
	end := strings.IndexFunc(s, unicode.IsSpace)
	if end < 0 {
		return s, ""
	}
	return s[:end], strings.TrimSpace(s[end:])
}
