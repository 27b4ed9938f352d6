package main

import (
	"fmt"
	"html"
	"os"
	"strings"
)

// panel is one comparison in the chart. Each has its own scale, from zero.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	name string
	rate float64
}

// The chart's layout, in pixels.
const (
	chartWidth = 760
	margin     = 16
	barsLeft   = 250
	longestBar = 430
	rowHeight  = 24
)

func writeChart(path string, panels []panel) error {
	var body strings.Builder
	y := 0
	for _, p := range panels {
		y += rowHeight + margin
		fmt.Fprintf(&body, `<text x="%d" y="%d" font-weight="bold">%s (a second)</text>`+"\n", margin, y, html.EscapeString(p.title))
		top := 1.0
		for _, b := range p.bars {
			top = max(top, b.rate)
		}
		for _, b := range p.bars {
			y += rowHeight
			width, colour := int(b.rate/top*longestBar), "#9aa4b1"
			if strings.HasPrefix(b.name, nameLockserver) {
				colour = "#1f6feb"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y, html.EscapeString(b.name))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="16" fill="%s"/>`, barsLeft, y-13, width, colour)
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`+"\n", barsLeft+width+6, y, count(b.rate))
		}
	}
	return os.WriteFile(path, fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
%[3]s</svg>
`, chartWidth, y+rowHeight, &body), 0o644)
}
