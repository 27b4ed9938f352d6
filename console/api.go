package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockserver/lockserver/command"
	"github.com/lockserver/lockserver/console/lockview"
	"github.com/lockserver/lockserver/locks"
	"github.com/lockserver/lockserver/resp"
)

const (
	timelineEvents = 100
	recentLosses   = 200 // grants wait while the history is read
	// pageHeader must come with a change. No form can send it, and another origin's script would
	// need a consent that is never given, so it also stops browsers that send no Origin.
	pageHeader = "Lockserver-Console"
)

// Node is the node whose page this is.
type Node interface {
	ID() string
	Members(ctx context.Context) []Member
	// Do runs an encoded request in the cluster, as a client's connection would.
	Do(request string) ([]byte, error)
}

// Member is a row of the page's cluster table.
type Member struct {
	ID        string `json:"id"`
	Addr      string `json:"addr"`
	Role      string `json:"role"`
	Version   string `json:"version"`
	Voter     bool   `json:"voter"`
	Reachable bool   `json:"reachable"`
	Ready     bool   `json:"ready"`
	Term      uint64 `json:"term"`
	Lag       uint64 `json:"lag"`
}

// api answers the page. Its paths and replies are private to the page.
type api struct {
	Config
	scans chan struct{} // holds one for each scan that runs
}

func (c Config) addAPI(mux *http.ServeMux) {
	a := api{Config: c, scans: make(chan struct{}, maxScans)}
	mux.Handle("GET /api/cluster", answer(a.cluster))
	mux.Handle("GET /api/stats", answer(a.stats))
	mux.Handle("GET /api/attention", answer(a.attention))
	mux.Handle("GET /api/locks", answer(a.list))
	mux.Handle("GET /api/lock", answer(a.lock))
	mux.Handle("POST /api/break", answer(a.breakLock))
}

// statusError is the caller's fault. Any other error is the cluster's.
type statusError struct {
	error
	status int
}

func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply, err := handle(r)
		if refusal, refused := errors.AsType[statusError](err); refused {
			http.Error(w, err.Error(), refusal.status)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(reply) // fails only if the caller has left
		}
	}
}

// view runs commands with the rights of whoever made the request.
func (a api) view(r *http.Request) lockview.Client {
	user := UserOf(r)
	return func(database int, args ...string) (any, error) {
		client := command.Client{Addr: r.RemoteAddr, Name: "console", User: user.Name, Admin: user.Admin, Database: database, Protocol: resp.RESP2}
		encoded, err := a.Node.Do(command.NewRequest(client, args))
		if err != nil {
			return nil, err
		}
		reply, err := command.DecodeReply(encoded)
		if err != nil {
			return nil, err
		}
		return redis.NewConn(received{reply: bytes.NewReader(reply.Next())}, 0, 0).Receive()
	}
}

// received lets redigo, which reads only from connections, parse a reply that is in memory.
type received struct {
	net.Conn
	reply *bytes.Reader
}

func (r received) Read(p []byte) (int, error)    { return r.reply.Read(p) }
func (received) SetReadDeadline(time.Time) error { return nil }
func (received) Close() error                    { return nil }

type clusterReply struct {
	Node     string   `json:"node"`
	User     string   `json:"user"`
	Admin    bool     `json:"admin"`
	Members  []Member `json:"members"`
	Activity activity `json:"activity"`
}

// cluster needs no leader, so that the page can show why there is none.
func (a api) cluster(r *http.Request) (clusterReply, error) {
	user := UserOf(r)
	return clusterReply{
		Node: a.Node.ID(), User: user.Name, Admin: user.Admin,
		Members: a.Node.Members(r.Context()), Activity: a.Trend.activity(time.Now()),
	}, nil
}

type statsReply struct {
	lockview.Stats
	Losses      []locks.Event `json:"losses"`
	LossesLimit int           `json:"losses-limit"`
}

func (a api) stats(r *http.Request) (reply statsReply, err error) {
	reply.LossesLimit = recentLosses
	if reply.Losses, err = a.view(r).History(lockview.HistoryQuery{Count: recentLosses, Abnormal: true}); err == nil {
		reply.Stats, err = a.view(r).Stats()
	}
	return reply, err
}

type lockReply struct {
	Details *lockview.Details `json:"details"`
	Events  []locks.Event     `json:"events"`
	TimeMs  int64             `json:"time-ms"` // on this node, about when Details was read
}

func (a api) lock(r *http.Request) (reply lockReply, err error) {
	id, err := lockID(r)
	if err != nil {
		return reply, err
	}
	if reply.Details, err = a.view(r).Info(id.Database, id.Name); err == nil {
		reply.TimeMs = time.Now().UnixMilli()
		reply.Events, err = a.view(r).History(lockview.HistoryQuery{Lock: &id, Count: timelineEvents})
	}
	return reply, err
}

func (a api) breakLock(r *http.Request) (broken bool, err error) {
	user := UserOf(r)
	if !user.Admin {
		return false, statusError{fmt.Errorf("breaking a lock needs the admin right, which %s does not have", user.Name), http.StatusForbidden}
	}
	if r.Header.Get(pageHeader) == "" {
		return false, statusError{errors.New("only the console's own page may break a lock here: use lockserver locks break"), http.StatusForbidden}
	}
	id, err := lockID(r)
	if err != nil {
		return false, err
	}
	token, err := strconv.ParseInt(r.URL.Query().Get("token"), 10, 64)
	if err != nil {
		return false, statusError{errors.New("token must be an integer"), http.StatusBadRequest}
	}
	if broken, err = a.view(r).Break(id.Database, id.Name, token); broken {
		a.Log.Info("a lock was broken from the console", "token", token, "user", user.Name, "from", r.RemoteAddr)
	}
	return broken, err
}

func lockID(r *http.Request) (lockview.ID, error) {
	query := r.URL.Query()
	database, err := command.ParseDatabase(query.Get("database"))
	if err != nil || !query.Has("name") {
		return lockview.ID{}, statusError{errors.New("a lock needs a name and a database from 0 to 15"), http.StatusBadRequest}
	}
	return lockview.ID{Database: database, Name: query.Get("name")}, nil
}
