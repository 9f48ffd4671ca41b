package lines

import "bytes"

// Wide reports whether the current line starts a file of UTF-16 or UTF-32 text, whose bytes
// would make nonsense as lines. Other data may start as its byte-order mark does, so
// there must also be an ASCII character in it.
func (r *Reader) Wide() bool {
	head := bytes.TrimPrefix(r.data[:min(len(r.data), 1024)], []byte{0, 0})
	low := 0
	if bytes.HasPrefix(head, []byte{0xfe, 0xff}) {
		low = 1
	} else if !bytes.HasPrefix(head, []byte{0xff, 0xfe}) {
		return false
	}
	for at := 2; r.base == 0 && at+1 < len(head); at += 2 {
		if c := head[at+low]; head[at+1-low] == 0 && c >= '\t' && c < 0x7f {
			return true
		}
	}
	return false
}
