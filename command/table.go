package command

import (
	"slices"
	"strings"

	"github.com/lockserver/lockserver/resp"
)

const (
	maxNameBytes   = 32  // no command or subcommand has a longer name
	maxQuotedBytes = 128 // how much of a client's text an error repeats, as in Redis
)

// table is filled by the init function of each family, and is read-only afterwards.
var table = struct {
	byName map[string]*Spec
	sorted []*Spec
	count  int
}{byName: map[string]*Spec{}}

// register adds a family's rows. A subcommand must come after its parent.
func register(group string, rows ...Spec) {
	for i := range rows {
		spec := &rows[i]
		spec.Group, spec.Index = group, table.count
		table.count++
		containerName, name, isSubcommand := strings.Cut(spec.Name, "|")
		if !isSubcommand {
			table.byName[spec.Name] = spec
			table.sorted = insertSorted(table.sorted, spec)
			continue
		}
		parent := table.byName[containerName]
		if parent.subcommands == nil {
			parent.subcommands = map[string]*Spec{}
		}
		parent.subcommands[name] = spec
		parent.Subcommands = insertSorted(parent.Subcommands, spec)
	}
}

func insertSorted(specs []*Spec, spec *Spec) []*Spec {
	at, _ := slices.BinarySearchFunc(specs, spec, func(a, b *Spec) int { return strings.Compare(a.Name, b.Name) })
	return slices.Insert(specs, at, spec)
}

// All returns the commands, without their subcommands, sorted by name. The caller must not change it.
func All() []*Spec { return table.sorted }

// Count is the number of rows, subcommands included.
func Count() int { return table.count }

// Lookup finds a command, or a subcommand such as "client|list", in any letter case. It returns nil
// for an unknown name.
func Lookup(name string) *Spec {
	containerName, subcommand, isSubcommand := strings.Cut(name, "|")
	spec := findFolded(table.byName, containerName)
	if spec != nil && isSubcommand {
		return findFolded(spec.subcommands, subcommand)
	}
	return spec
}

// Resolve finds the row for args, which must not be empty, and checks its arity. It descends into
// subcommands. If the row is nil, the value is the error to reply with.
func Resolve(args []string) (*Spec, resp.Value) {
	spec, known := find(args)
	switch {
	case spec == nil:
		if reply, refused := refusal(args[0]); refused {
			return nil, reply
		}
		return nil, UnknownCommand(args)
	case !known:
		if reply, refused := refusal(spec.Name + "|" + clip(args[1], maxNameBytes)); refused {
			return nil, reply
		}
		return nil, resp.Errorf("ERR unknown subcommand '%s'. Try %s HELP.", clip(args[1], maxQuotedBytes), strings.ToUpper(spec.Name))
	case !spec.accepts(len(args)):
		return nil, WrongArity(spec.Name)
	}
	return spec, resp.Null
}

// find returns the row for args. For an unknown subcommand it returns the container and false.
func find(args []string) (spec *Spec, known bool) {
	spec = findFolded(table.byName, args[0])
	if spec == nil || spec.subcommands == nil || len(args) == 1 {
		return spec, spec != nil
	}
	if subcommand := findFolded(spec.subcommands, args[1]); subcommand != nil {
		return subcommand, true
	}
	return spec, false
}

func findFolded[T any](byName map[string]T, name string) (found T) {
	var folded [maxNameBytes]byte
	if len(name) > len(folded) {
		return found
	}
	for i := range len(name) {
		folded[i] = lower(name[i])
	}
	return byName[string(folded[:len(name)])]
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// UnknownCommand is Redis's error for a command that it does not have.
func UnknownCommand(args []string) resp.Value {
	message := "ERR unknown command '" + clip(args[0], maxQuotedBytes) + "'"
	if len(args) == 1 {
		return resp.Error(message)
	}
	quoted := ""
	for i := 1; i < len(args) && len(quoted) < maxQuotedBytes; i++ {
		quoted += "'" + clip(args[i], maxQuotedBytes-len(quoted)) + "' "
	}
	return resp.Error(message + ", with args beginning with: " + quoted)
}

// WrongArity is Redis's error for a wrong number of arguments to the row of that name.
func WrongArity(name string) resp.Value {
	return resp.Error("ERR wrong number of arguments for '" + name + "' command")
}

// NeedsAdmin is the error for a user without the admin right who runs the row of that name.
func NeedsAdmin(user, name string) resp.Value {
	return resp.Errorf("NOPERM User %s has no permissions to run the '%s' command", user, name)
}

// clip cuts text that an error repeats as Redis does: at the first zero byte, or at the limit.
func clip(text string, limit int) string {
	text, _, _ = strings.Cut(text[:min(len(text), limit)], "\x00")
	return text
}
