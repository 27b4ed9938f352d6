package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/access"
	"github.com/lockserver/lockserver/internal/importer"
)

type importCommand struct {
	Source  string `arg:"" name:"url" help:"redis://[USER@]HOST[:PORT][/DATABASE], or rediss:// for TLS. Without a database, all are copied."`
	DryRun  bool   `help:"Write nothing. List the keys that cannot be copied, and the commands that the source has served and lockserver refuses."`
	Replace bool   `help:"Overwrite keys that the target already has."`

	SourcePasswordFile string `group:"Source" placeholder:"FILE" help:"File whose first line is the source's password. It may also be in the URL."`
	SourceCACert       string `group:"Source" name:"source-cacert" placeholder:"FILE" help:"Authorities to trust for rediss:// (default: the system's)."`
	SourceCert         string `group:"Source" placeholder:"FILE" help:"Client certificate for the source."`
	SourceKey          string `group:"Source" placeholder:"FILE" help:"Key of that certificate."`

	Client clientFlags `embed:"" group:"Target"`
}

const allDatabases = -1

func (c *importCommand) Run(ctx context.Context, term terminal) error {
	source, only, err := c.dialSource(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	before, err := importer.Inspect(source)
	if err != nil {
		return err
	}
	databases := slices.DeleteFunc(before.Databases, func(d importer.Database) bool { return only != allDatabases && d.Number != only })
	var total int64
	for _, database := range databases {
		total += database.Keys
	}
	progress := newProgress(term.err)
	im := importer.Importer{
		Source:  source,
		Replace: c.Replace,
		OnRefused: func(database int, key, why string) {
			fmt.Fprintf(term.out, "not copied: database %d, key %.200q: %s\n", database, key, why)
		},
		OnProgress: func(n importer.Counts) { progress.printf("%d of about %d keys", n.Copied+n.Refused+n.Expired, total) },
	}
	if !c.DryRun {
		if im.Target, err = c.Client.dial(ctx); err != nil {
			return err
		}
		defer im.Target.Close()
	}
	counts, err := im.Run(ctx, databases)
	if err != nil {
		return fmt.Errorf("%w; stopped after %d keys, so pass --replace when you run it again", err, counts.Copied)
	}
	after, err := importer.Inspect(source)
	if err != nil {
		return err
	}
	c.report(term.out, counts, before, after)
	if counts.Refused > 0 {
		return fmt.Errorf("%d of the keys cannot be copied: each is named above", counts.Refused)
	}
	return nil
}

func (c *importCommand) report(w io.Writer, counts importer.Counts, before, after importer.Survey) {
	verb := "Copied"
	if c.DryRun {
		verb = "Would copy"
	}
	fmt.Fprintf(w, "%s %d keys, %d of them with a TTL; %d expired meanwhile.\n", verb, counts.Copied, counts.Leased, counts.Expired)
	if before.Sharded {
		fmt.Fprintln(w, "The source is one node of a Redis Cluster: run this for each of its masters.")
	}
	if !c.DryRun {
		if after.Writes != before.Writes && after.Writes > 0 {
			fmt.Fprintln(w, "WARNING: the source was written to during the import, so the copy may be out of date. Stop its writers, empty the target and import again.")
		}
		return
	}
	if len(before.Unsupported) == 0 {
		fmt.Fprintln(w, "lockserver supports every command in the source's INFO commandstats.")
		return
	}
	fmt.Fprintln(w, "The source has served these commands, which lockserver refuses:")
	for _, use := range before.Unsupported {
		fmt.Fprintf(w, "  %s (%d calls)\n", printable(use.Name), use.Calls)
	}
}

// dialSource never repeats the URL in an error, as it may hold a password.
func (c *importCommand) dialSource(ctx context.Context) (conn redis.Conn, only int, err error) {
	u, err := url.Parse(strings.TrimSpace(c.Source))
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, 0, errors.New("the source is not a URL like redis://HOST:6379; if its password has punctuation, use --source-password-file")
	}
	only = allDatabases
	if path := strings.Trim(u.Path, "/"); path != "" {
		if only, err = strconv.Atoi(path); err != nil || only < 0 {
			return nil, 0, errors.New("the source URL's path is not a database number")
		}
	}
	u.Path = ""
	if c.SourcePasswordFile != "" {
		password, err := readPassword("--source-password-file", c.SourcePasswordFile, "")
		if err != nil {
			return nil, 0, err
		}
		u.User = url.UserPassword(u.User.Username(), password)
	}
	tlsConfig, err := access.DialTLS(access.TLSFiles{CertFile: c.SourceCert, KeyFile: c.SourceKey, CAFile: c.SourceCACert})
	if err != nil {
		return nil, 0, fmt.Errorf("--source-cacert, --source-cert, --source-key: %w", err)
	}
	conn, err = redis.DialURLContext(ctx, u.String(), append(timeouts(c.Client.Timeout), redis.DialTLSConfig(tlsConfig))...)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot use the source at %s: %w", u.Host, err)
	}
	return conn, only, nil
}

// printable quotes text from a server if it could disturb a terminal or a table.
func printable(text string) string {
	if quoted := strconv.Quote(text); quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}
