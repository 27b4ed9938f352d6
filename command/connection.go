package command

import (
	"math"
	"strconv"
	"strings"

	"github.com/lockserver/lockserver/resp"
	"github.com/lockserver/lockserver/store"
)

// A connection answers the Session rows here by itself; the executor runs them inside MULTI and scripts.
func init() {
	register("connection",
		row("ping", -1, Session|Fast|Subscribed, noKeys, ping),
		row("echo", 2, Session|Fast, noKeys, echo),
		row("select", 2, Session|Fast, noKeys, selectDatabase),
	)
	register("server", row("time", 1, Fast, noKeys, serverTime))
}

func ping(x *Executor, args []string) (resp.Value, error) {
	switch len(args) {
	case 1:
		return resp.Status("PONG"), nil
	case 2:
		return echo(x, args)
	default:
		return resp.Null, wrongArity("ping")
	}
}

func echo(_ *Executor, args []string) (resp.Value, error) { return resp.Bulk(args[1]), nil }

func selectDatabase(x *Executor, args []string) (resp.Value, error) {
	database, err := ParseDatabase(args[1])
	if err == nil {
		x.db = store.Space(database)
	}
	return resp.OK, err
}

const errDatabaseRange replyError = "ERR DB index is out of range"

// ParseDatabase reads a database's number. The text of an error is Redis's reply.
func ParseDatabase(arg string) (int, error) {
	n, err := parseBetween(arg, math.MinInt32, math.MaxInt32)
	if err == nil && (n < 0 || n >= store.Databases) {
		return 0, errDatabaseRange
	}
	return int(n), err
}

// serverTime gives the instant of the step, so that it agrees with PEXPIRETIME and stands still in a script.
func serverTime(x *Executor, _ []string) (resp.Value, error) {
	ms := x.store.Time().WallMs()
	return resp.Array(resp.Bulk(strconv.FormatInt(ms/1000, 10)), resp.Bulk(strconv.FormatInt(ms%1000*1000, 10))), nil
}

// help makes the handler of a HELP subcommand, which lists its container's subcommands.
func help(containerName string) handler {
	return func(*Executor, []string) (resp.Value, error) { return Help(Lookup(containerName)), nil }
}

// Help is the reply to the HELP subcommand of a container.
func Help(container *Spec) resp.Value {
	lines := []resp.Value{resp.Status(strings.ToUpper(container.Name) + " has these subcommands:")}
	for _, subcommand := range container.Subcommands {
		lines = append(lines, resp.Status(strings.ToUpper(subcommand.Name[len(container.Name)+1:])))
	}
	return resp.Array(lines...)
}
