package main

import (
	"fmt"
	"io"
	"time"
)

// progress prints at most a line a second, which suits a terminal and a log alike.
type progress struct {
	w    io.Writer
	last time.Time
}

func newProgress(w io.Writer) *progress { return &progress{w: w, last: time.Now()} }

func (p *progress) printf(format string, args ...any) {
	if time.Since(p.last) >= time.Second {
		p.last = time.Now()
		fmt.Fprintf(p.w, format+"\n", args...)
	}
}
