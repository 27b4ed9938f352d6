package command

import "encoding/binary"

// Requests and replies are made of unsigned varints and of strings that follow their length.

func appendText[T string | []byte](b []byte, s T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendTexts(b []byte, texts []string) []byte {
	b = binary.AppendUvarint(b, uint64(len(texts)))
	for _, s := range texts {
		b = appendText(b, s)
	}
	return b
}

// decoder reads what the append functions wrote, without copying. Once the input turns out to be
// malformed, bad is set and every read gives zero.
type decoder[T string | []byte] struct {
	rest T
	bad  bool
}

func (d *decoder[T]) fail() { d.rest, d.bad = d.rest[:0], true }

func (d *decoder[T]) number() uint64 {
	var n uint64
	for i := 0; i < len(d.rest) && i < binary.MaxVarintLen64; i++ {
		c := d.rest[i]
		n |= uint64(c&0x7f) << (7 * i)
		if c < 0x80 {
			d.rest = d.rest[i+1:]
			return n
		}
	}
	d.fail()
	return 0
}

// count reads how many bytes or items follow. Each item takes a byte at least.
func (d *decoder[T]) count() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder[T]) text() T {
	n := d.count()
	text := d.rest[:n]
	d.rest = d.rest[n:]
	return text
}

func (d *decoder[T]) texts(dst []string) []string {
	for range d.count() {
		dst = append(dst, string(d.text()))
	}
	return dst
}
