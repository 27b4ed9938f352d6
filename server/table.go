package server

import (
	"slices"
	"strings"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/resp"
)

// COMMAND describes the command table to clients. There is no COMMAND DOCS: without it redis-cli
// uses its own help and hints, which are complete.
func init() {
	handle(map[string]handler{
		"command":         func(*conn, []string) resp.Value { return describeRows(command.All()) },
		"command|count":   func(*conn, []string) resp.Value { return resp.Int(len(command.All())) },
		"command|getkeys": commandGetKeys,
		"command|help":    help,
		"command|info":    func(_ *conn, args []string) resp.Value { return describeRows(lookUpRows(args[2:])) },
		"command|list":    commandList,
	})
}

// lookUpRows gives nil for an unknown name, and every command for no names.
func lookUpRows(names []string) []*command.Spec {
	if len(names) == 0 {
		return command.All()
	}
	specs := make([]*command.Spec, min(len(names), command.Count()))
	for i := range specs {
		specs[i] = command.Lookup(names[i])
	}
	return specs
}

func describeRows(specs []*command.Spec) resp.Value {
	rows := make([]resp.Value, len(specs))
	for i, spec := range specs {
		if spec == nil {
			continue
		}
		subcommands := resp.Set()
		if spec.Subcommands != nil {
			subcommands = describeRows(spec.Subcommands)
		}
		rows[i] = resp.Array(resp.Bulk(spec.Name), resp.Int(spec.Arity), statusSet(spec.FlagNames()),
			resp.Int(spec.Keys.First), resp.Int(spec.Keys.Last), resp.Int(spec.Keys.Step),
			statusSet(categories(spec)), resp.Set(), resp.Set(), subcommands)
	}
	return resp.Array(rows...)
}

func statusSet(names []string) resp.Value {
	elems := make([]resp.Value, len(names))
	for i, name := range names {
		elems[i] = resp.Status(name)
	}
	return resp.Set(elems...)
}

// categories are the ACL categories that follow from a row's group and flags.
func categories(spec *command.Spec) []string {
	var names []string
	add := func(applies bool, name string) {
		if applies {
			names = append(names, "@"+name)
		}
	}
	add(spec.Group == "generic", "keyspace")
	add(spec.Is(command.ReadOnly), "read")
	add(spec.Is(command.Write), "write")
	add(slices.Contains([]string{"string", "hash", "list", "set", "sorted-set", "pubsub"}, spec.Group), strings.ReplaceAll(spec.Group, "-", ""))
	add(spec.Is(command.Admin), "admin")
	add(spec.Is(command.Fast), "fast")
	add(!spec.Is(command.Fast), "slow")
	add(spec.Is(command.Blocking), "blocking")
	add(spec.Group == "connection" || spec.Group == "scripting", spec.Group)
	add(spec.Group == "transactions", "transaction")
	return names
}

func commandGetKeys(_ *conn, args []string) resp.Value {
	args = args[2:]
	spec, _ := command.Resolve(args)
	switch named := command.Lookup(args[0]); {
	case named == nil:
		return resp.Error("ERR Invalid command specified")
	case named.Keys == command.KeyRange{} && (spec == nil || spec.Keys == command.KeyRange{}):
		return resp.Error("ERR The command has no key arguments")
	case spec == nil:
		return resp.Error("ERR Invalid number of arguments specified for command")
	}
	keys := spec.KeysOf(args)
	if len(keys) == 0 && spec.Group != "scripting" {
		return resp.Error("ERR Invalid arguments specified for command")
	}
	return resp.Array(resp.Bulks(keys...)...)
}

func commandList(_ *conn, args []string) resp.Value {
	keep := func(*command.Spec) bool { return true }
	if len(args) > 2 {
		if len(args) != 5 || !strings.EqualFold(args[2], "filterby") {
			return errSyntax
		}
		switch value := strings.ToLower(args[4]); strings.ToLower(args[3]) {
		case "module":
			return resp.Array()
		case "aclcat":
			keep = func(spec *command.Spec) bool { return slices.Contains(categories(spec), "@"+value) }
		case "pattern":
			keep = func(spec *command.Spec) bool { return command.Match(value, spec.Name) }
		default:
			return errSyntax
		}
	}
	var names []resp.Value
	for spec := range everyRow {
		if keep(spec) {
			names = append(names, resp.Bulk(spec.Name))
		}
	}
	return resp.Array(names...)
}
