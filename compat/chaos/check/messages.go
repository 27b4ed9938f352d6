package check

import "fmt"

// Message is published by a script that numbers it in the same step, so the committed messages
// are 1, 2, 3 and so on. No two attempts to publish share an ID.
type Message struct {
	Number int
	ID     string
}

// Publication is a message that its publisher was told of.
type Publication struct {
	Span
	Message
}

// Subscription is the life of one connection.
type Subscription struct {
	Node      string
	Subscribe Span
	Got       []Message
	// Open means that the server had not closed it by the end, when all messages had time to arrive.
	Open bool
}

// Messages makes sure that each subscriber got an unbroken run of messages, from its subscription
// until its connection closed, and never one that was undone.
func Messages(published []Publication, subscriptions []Subscription) error {
	ids := map[int]string{}
	note := func(m Message) error {
		if id, seen := ids[m.Number]; seen && id != m.ID {
			return fmt.Errorf("%w: message %d was both %s and %s", ErrMessages, m.Number, id, m.ID)
		}
		ids[m.Number] = m.ID
		return nil
	}
	for _, p := range published {
		if err := note(p.Message); err != nil {
			return err
		}
	}
	for _, s := range subscriptions {
		for _, m := range s.Got {
			if err := note(m); err != nil {
				return err
			}
		}
		if fault := s.fault(published); fault != "" {
			return fmt.Errorf("%w: the one on %s since %v %s", ErrMessages, s.Node, s.Subscribe.Return, fault)
		}
	}
	return nil
}

func (s Subscription) fault(published []Publication) string {
	var first, last int
	for i, m := range s.Got {
		if i == 0 {
			first = m.Number
		} else if m.Number != last+1 {
			return fmt.Sprintf("got %d after %d", m.Number, last)
		}
		last = m.Number
	}
	for _, p := range published {
		switch {
		case p.before(s.Subscribe) && first > 0 && p.Number >= first:
			return fmt.Sprintf("began at %d, though %d was published before it subscribed", first, p.Number)
		case s.Subscribe.before(p.Span) && (p.Number < first || s.Open && p.Number > last):
			return fmt.Sprintf("missed %d, and got %d to %d", p.Number, first, last)
		}
	}
	return ""
}
