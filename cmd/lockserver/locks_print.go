package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/lockserver/lockserver/console/lockview"
	"github.com/lockserver/lockserver/locks"
)

// In each table the name comes last, so that a long one moves no other column.

func printLocks(w io.Writer, list []lockview.Lock) error {
	table := newTable(w)
	fmt.Fprintln(table, "DB\tKIND\tHOLDERS\tWAITERS\tHELD\tLEASE\tTOKEN\tATTENTION\tNAME")
	for _, l := range list {
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\n", l.Database, cell(l.Kind), l.Holders, waiters(l),
			span(l.HeldMs), span(l.TTLMs), token(l.Token), cell(strings.Join(l.Attention, ",")), nameCell(l.Name))
	}
	return table.Flush()
}

func printDetails(w io.Writer, d *lockview.Details) error {
	table := newTable(w)
	fmt.Fprintf(table, "name\t%s\ndatabase\t%d\nkind\t%s\nholders\t%d\ntoken\t%s\n", nameCell(d.Name), d.Database, cell(d.Kind), d.Holders, token(d.Token))
	fmt.Fprintf(table, "held\t%s\nlease left\t%s\nsince renewal\t%s\nwaiters\t%s\n", span(d.HeldMs), span(d.TTLMs), span(d.RenewedMs), waiters(d.Lock))
	if d.Permits != nil {
		fmt.Fprintf(table, "free permits\t%d\n", *d.Permits)
	}
	if d.Count != nil {
		fmt.Fprintf(table, "count\t%d\n", *d.Count)
	}
	fmt.Fprintf(table, "attention\t%s\nestimates\t%s\n", cell(strings.Join(d.Attention, ", ")), cell(strings.Join(d.Estimates, ", ")))
	if len(d.HolderList) > 0 {
		fmt.Fprintln(table, "\nTOKEN\tHELD\tCOUNT\tCLIENT\tADDRESS\tHOLDER")
	}
	for _, h := range d.HolderList {
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\t%s\t%s\n", h.Token, span(h.HeldMs), h.Count, cell(h.ClientName), cell(h.ClientAddr), cell(h.ID))
	}
	if len(d.Queue) > 0 {
		fmt.Fprintln(table, "\nPLACE\tWAITER")
	}
	for i, waiter := range d.Queue {
		fmt.Fprintf(table, "%d\t%s\n", i+1, cell(waiter))
	}
	return table.Flush()
}

func printEvents(w io.Writer, events []locks.Event) error {
	table := newTable(w)
	fmt.Fprintln(table, "TIME\tEVENT\tTOKEN\tWAITED\tHELD\tSINCE RENEWAL\tCLIENT\tADDRESS\tHOLDER\tDB\tNAME")
	for _, e := range events {
		waited, held, renewed := "~"+span(e.WaitedMs), "-", "-"
		if e.Cause != "" {
			waited, held, renewed = "-", span(e.HeldMs), span(e.RenewedMs)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\n", instant(e.TimeMs), cell(cmp.Or(e.Cause, e.Event)), e.Token,
			waited, held, renewed, cell(e.ClientName), cell(e.ClientAddr), cell(e.Holder), e.Database, nameCell(e.Name))
	}
	return table.Flush()
}

// printEventLine labels its fields, as a stream has no header in sight.
func printEventLine(w io.Writer, e locks.Event) error {
	took := "waited=~" + span(e.WaitedMs)
	if e.Cause != "" {
		took = "held=" + span(e.HeldMs)
	}
	_, err := fmt.Fprintf(w, "%s  %-8s  %s  db=%d token=%d %s client=%s address=%s holder=%s\n", instant(e.TimeMs), cell(cmp.Or(e.Cause, e.Event)),
		nameCell(e.Name), e.Database, e.Token, took, cell(e.ClientName), cell(e.ClientAddr), cell(e.Holder))
	return err
}

// printJSON also escapes what JSON allows but a terminal acts on, such as U+009B and U+202E.
func printJSON[T any](w io.Writer, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var safe strings.Builder
	for _, r := range string(encoded) {
		if strconv.IsPrint(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(w, safe.String())
	return err
}

func cell(text string) string { return cmp.Or(printable(text), "-") }

// nameCell also quotes a name whose ends would not show.
func nameCell(name string) string {
	if name == "" || strings.TrimSpace(name) != name {
		return strconv.Quote(name)
	}
	return printable(name)
}

// waiters marks an estimate. Only a fair lock has a queue to count.
func waiters(l lockview.Lock) string {
	if l.Kind == locks.Fair.String() {
		return strconv.FormatInt(l.Waiters, 10)
	}
	return fmt.Sprintf("~%d", l.Waiters)
}

func token(t int64) string {
	if t == 0 {
		return "-"
	}
	return strconv.FormatInt(t, 10)
}

func span(ms int64) string {
	const day = 24 * 60 * 60 * 1000
	switch {
	case ms < 0:
		return "-"
	case ms >= 3*day: // also keeps a lease of centuries out of a Duration
		return fmt.Sprintf("%dd", ms/day)
	case ms >= 10_000:
		ms -= ms % 1000
	}
	return (time.Duration(ms) * time.Millisecond).String()
}

func instant(unixMs int64) string {
	return time.UnixMilli(unixMs).Format("2006-01-02T15:04:05.000Z07:00")
}
