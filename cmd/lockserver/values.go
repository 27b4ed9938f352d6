package main

import (
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// byteSize is a flag such as 512KiB, 16mb or 1048576.
type byteSize int

func (b *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	// humanize drops commas, which would read 1,5GB as 15GB.
	if err != nil || n > math.MaxInt || strings.Contains(string(text), ",") {
		return fmt.Errorf("%q is not a size: write it like 512KiB, 16MiB or 1.5GiB", text)
	}
	*b = byteSize(n)
	return nil
}

func (b byteSize) String() string { return strings.Replace(humanize.IBytes(uint64(b)), " ", "", 1) }

// address is a flag of the form host:port, or empty.
type address string

func (a *address) UnmarshalText(text []byte) error {
	s := strings.TrimSpace(string(text))
	if s != "" {
		_, port, err := net.SplitHostPort(s)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil {
			return fmt.Errorf("%q is not an address: write HOST:PORT, like 127.0.0.1:7001 or [::1]:7001", s)
		}
	}
	*a = address(s)
	return nil
}

// peerList is a flag of the form id=host:port,id=host:port.
type peerList struct{ byID map[string]string }

func (p *peerList) UnmarshalText(text []byte) error {
	p.byID = map[string]string{}
	owners := map[address]string{}
	for item := range strings.SplitSeq(string(text), ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		id, rest, _ := strings.Cut(item, "=")
		id = strings.TrimSpace(id)
		var addr address
		if err := addr.UnmarshalText([]byte(rest)); err != nil {
			return err
		}
		switch {
		case id == "" || addr == "":
			return fmt.Errorf("%q is not ID=HOST:PORT", item)
		case p.byID[id] != "":
			return fmt.Errorf("%s is listed twice", id)
		case owners[addr] != "":
			return fmt.Errorf("%s and %s have the same address, %s", owners[addr], id, addr)
		}
		p.byID[id], owners[addr] = string(addr), id
	}
	return nil
}
