package command

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

const (
	docsPath   = "../docs/commands.md"
	docsMarker = "<!-- The rest is generated from the command table: go test ./command -run TestDocs -update -->\n"
)

// docsGroups gives the order and the titles of the page's families.
var docsGroups = [][2]string{
	{"string", "Strings"}, {"hash", "Hashes"}, {"list", "Lists"}, {"set", "Sets"}, {"sorted-set", "Sorted sets"},
	{"generic", "Keys and expiry"}, {"scripting", "Scripts"}, {"transactions", "Transactions"}, {"pubsub", "Pub/sub"},
	{"connection", "Connection"}, {"server", "Server"}, {"cluster", "Cluster mode"}, {"sentinel", "Sentinel mode"},
	{"lock", "Locks"}, {"raft", "Raft"},
}

func docsName(name string) string {
	return "`" + strings.ToUpper(strings.ReplaceAll(name, "|", " ")) + "`"
}

func generateDocs(t *testing.T) string {
	names := map[string][]string{}
	for _, spec := range All() {
		rows := spec.Subcommands
		if len(rows) == 0 || spec.accepts(1) {
			rows = slices.Insert(slices.Clone(rows), 0, spec)
		}
		for _, row := range rows {
			names[row.Group] = append(names[row.Group], docsName(row.Name)+choose(row.Is(Admin), "†", ""))
		}
	}
	var page strings.Builder
	page.WriteString("\n## Supported\n\nA † marks a command that needs the admin right, inside scripts too.\n\n| family | commands |\n| --- | --- |\n")
	for _, group := range docsGroups {
		if len(names[group[0]]) > 0 {
			fmt.Fprintf(&page, "| %s | %s |\n", group[1], strings.Join(names[group[0]], ", "))
		}
		delete(names, group[0])
	}
	require.Empty(t, names, "add these groups to docsGroups")

	page.WriteString("\n## Refused\n\nEach of these gets an error that names the missing feature.\n\n| feature | commands |\n| --- | --- |\n")
	for _, family := range refusedFamilies {
		var refused []string
		for name := range strings.FieldsSeq(family.commands) {
			refused = append(refused, docsName(name))
		}
		fmt.Fprintf(&page, "| %s | %s |\n", family.what, strings.Join(refused, ", "))
	}
	return page.String()
}

func TestDocsListTheTable(t *testing.T) {
	page, err := os.ReadFile(docsPath)
	require.NoError(t, err)
	written, generated, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), docsMarker)
	require.True(t, found, "the page has lost its marker")
	if *update {
		require.NoError(t, os.WriteFile(docsPath, []byte(written+docsMarker+generateDocs(t)), 0o644))
		return
	}
	require.Equal(t, generateDocs(t), generated, "docs/commands.md is stale: run go test ./command -run TestDocs -update")
}
