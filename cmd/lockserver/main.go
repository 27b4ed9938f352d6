// Command lockserver runs a node, and administers a cluster. It holds flags and
// subcommands, a file each, and nothing that an embedding program would need.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

type cli struct {
	Serve serveCommand `cmd:"" default:"withargs" help:"Run one node. This is the default command."`
	Dev   devCommand   `cmd:"" help:"Run a local cluster, one process a node."`

	Locks locksCommand `cmd:"" help:"See who holds and waits for locks, and free a stuck one."`

	Status statusCommand `cmd:"" help:"Show the members, with their roles, lag and versions."`
	Member memberCommand `cmd:"" help:"List or remove members."`
	Leader leaderCommand `cmd:"" help:"Move leadership."`

	Backup  backupCommand  `cmd:"" help:"Write a consistent copy of a running cluster to a file."`
	Restore restoreCommand `cmd:"" help:"Make a stopped node a new cluster that holds a backup."`
	Recover recoverCommand `cmd:"" help:"Make a stopped survivor a new cluster, after a majority is lost for good."`
	Import  importCommand  `cmd:"" help:"Copy the keys of a Redis server, with their TTLs."`

	Version     versionCommand   `cmd:"" help:"Print the version."`
	VersionFlag kong.VersionFlag `name:"version" env:"-" hidden:""`
}

// terminal is where a command writes: results to out; logs and progress to err.
type terminal struct{ out, err io.Writer }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a graceful stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	if err := Run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "lockserver:", err)
		if _, usage := errors.AsType[*kong.ParseError](err); usage {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

// Run runs one command line until it is done or ctx ends.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var answered bool // by --help or --version
	parser, err := newParser(&cli{}, kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }))
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if answered {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w (see lockserver --help)", err)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(terminal{out: stdout, err: stderr})
}

func newParser(grammar *cli, options ...kong.Option) (*kong.Kong, error) {
	// Compose and Helm write a setting that was left out as an empty variable.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "LOCKSERVER_") {
			if err := os.Unsetenv(name); err != nil {
				return nil, err
			}
		}
	}
	return kong.New(grammar, append(options,
		kong.Name("lockserver"),
		kong.Description("A replicated lock server that speaks the Redis protocol. With no arguments it runs one durable node on this machine."),
		kong.DefaultEnvars("LOCKSERVER"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"version": versionLine()},
		serveDefaults(),
	)...)
}
