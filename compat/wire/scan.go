package wire

import (
	"slices"
	"strings"
)

// ScanAll follows a SCAN, HSCAN, SSCAN or ZSCAN to its end, and returns all that it saw as one
// sorted page without repeats. Servers may page differently; they must agree on this.
func (c *Conn) ScanAll(args ...string) (Reply, error) {
	args = slices.Clone(args)
	cursor, width := 2, 2
	switch strings.ToUpper(args[0]) {
	case "SCAN":
		cursor, width = 1, 1
	case "SSCAN":
		width = 1
	}
	if strings.EqualFold(args[len(args)-1], "NOVALUES") {
		width = 1
	}
	seen := map[string]bool{}
	all := Reply{Kind: Array}
	for {
		page, err := c.Do(args...)
		if err != nil || len(page.Elems) != 2 {
			return page, err
		}
		for item := range slices.Chunk(page.Elems[1].Elems, width) {
			if text := join(item, " "); !seen[text] {
				seen[text] = true
				all.Elems = append(all.Elems, item...)
			}
		}
		if args[cursor] = page.Elems[0].Text; args[cursor] == "0" {
			page.Elems[1] = all.sortedBy(width)
			return page, nil
		}
	}
}
