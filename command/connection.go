package command

// A connection answers the Session rows here by itself; the executor runs them inside MULTI and scripts.
func init() {
	register("connection",
		session("ping", -1, Fast|Subscribed),
		session("echo", 2, Fast),
		session("select", 2, Fast),
	)
	register("transactions", Spec{Name: "watch", Arity: -2, Flags: NoScript | Fast, Keys: allKeys})
}

// Executable reports whether the executor can run the command. Inside MULTI a connection sends it
// every such command, Session or not, and answers the others itself.
func (s *Spec) Executable() bool {
	return !s.Is(Session) || s.Name == "ping" || s.Name == "echo" || s.Name == "select"
}
