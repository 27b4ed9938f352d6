package console

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/lockserver/lockserver/console/lockview"
)

// A scan goes through all locks on the node's side and sends the browser only the rows to show.
const (
	maxScans = 2 // at once, however many pages are open
	// scanTime ends a scan with what it has, well inside the HTTP port's timeout.
	scanTime       = 15 * time.Second
	listRows       = 200
	attentionRows  = 50 // for each reason
	maxSearchBytes = 256
)

type rows struct {
	Locks []lockview.Lock `json:"locks"`
	Total int             `json:"total"`
}

func rowsOf(r *lockview.Ranking) rows { return rows{Locks: r.First(), Total: r.Total} }

func (a api) scan(r *http.Request, filter lockview.Filter, visit func(lockview.Lock)) (partial bool, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), scanTime)
	defer cancel()
	select {
	case a.scans <- struct{}{}:
		defer func() { <-a.scans }()
	case <-ctx.Done():
		return false, errors.New("this node is busy listing locks for other pages")
	}
	if err = a.view(r).Each(ctx, filter, visit); errors.Is(err, context.DeadlineExceeded) {
		return true, nil
	}
	return false, err
}

type listReply struct {
	rows
	Partial bool `json:"partial"`
}

func (a api) list(r *http.Request) (listReply, error) {
	query := r.URL.Query()
	order, err := lockview.OrderBy(query.Get("sort"), query.Get("reverse") == "true")
	if len(query.Get("search")) > maxSearchBytes {
		err = errors.New("a search may have 256 bytes at most")
	}
	if err != nil {
		return listReply{}, statusError{err, http.StatusBadRequest}
	}
	ranking := &lockview.Ranking{Order: order, Limit: listRows}
	partial, err := a.scan(r, lockview.Filter{Match: searchPattern(query.Get("search"))}, ranking.Add)
	return listReply{rows: rowsOf(ranking), Partial: partial}, err
}

// searchPattern matches names that contain the text, with ASCII letters in either case and * for anything.
func searchPattern(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	pattern := []byte{'*'}
	for _, b := range []byte(text) {
		switch lower, upper := byte(unicode.ToLower(rune(b))), byte(unicode.ToUpper(rune(b))); {
		case b <= unicode.MaxASCII && lower != upper:
			pattern = append(pattern, '[', lower, upper, ']')
		case b == '?' || b == '[' || b == '\\':
			pattern = append(pattern, '\\', b)
		default:
			pattern = append(pattern, b)
		}
	}
	return string(pattern) + "*"
}

type attentionReply struct {
	Reasons map[string]rows `json:"reasons"`
	Partial bool            `json:"partial"`
}

// attention ranks each reason apart, so that many locks of one cannot hide those of another.
func (a api) attention(r *http.Request) (attentionReply, error) {
	rankings := map[string]*lockview.Ranking{}
	partial, err := a.scan(r, lockview.Filter{Attention: true}, func(l lockview.Lock) {
		for _, reason := range l.Attention {
			if rankings[reason] == nil {
				rankings[reason] = &lockview.Ranking{Order: mostAwaited, Limit: attentionRows}
			}
			rankings[reason].Add(l)
		}
	})
	reply := attentionReply{Reasons: map[string]rows{}, Partial: partial}
	for reason, ranking := range rankings {
		reply.Reasons[reason] = rowsOf(ranking)
	}
	return reply, err
}

func mostAwaited(a, b lockview.Lock) int {
	if a.Waiters != b.Waiters {
		return int(b.Waiters - a.Waiters)
	}
	return lockview.Oldest(a, b)
}
