package workload

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

const largeBytes = 1_000_000

var sharedPrefix = strings.Repeat("/some/long/path/that/all/share", 4)[:100]

func (g *generator) startKey(b []byte) []byte {
	if g.shape == LongKeys {
		return append(b, sharedPrefix...)
	}
	return b
}

// pick chooses the key of the record at a byte of the input: usually drawn, one of count.
func (g *generator) pick(r *rand.Rand, at, drawn, count int64) int64 {
	switch {
	case g.shape == Distinct:
		return at
	case g.shape == Sorted:
		return int64(float64(at) / float64(g.size) * float64(count))
	case g.shape == HotKey && r.IntN(2) == 0:
		return count / 3
	default:
		return drawn
	}
}

func chars(b []byte, r *rand.Rand, n int, first byte, count uint64) []byte {
	var bits uint64
	for i := range n {
		if i%4 == 0 {
			bits = r.Uint64()
		}
		b, bits = append(b, first+byte(bits&0xffff*count>>16)), bits>>16
	}
	return b
}

// padded writes numbers so that their text is in their order.
func padded(b []byte, n int64) []byte { return strconv.AppendInt(b, 1e10+n, 10) }

// randomLines have 100 bytes.
func (g *generator) randomLines(r *rand.Rand) func([]byte, int64) []byte {
	return func(b []byte, at int64) []byte {
		switch b = g.startKey(b); {
		case g.shape == HotKey && r.IntN(2) == 0:
			return append(b, strings.Repeat("M", 99)...)
		case g.shape == Sorted:
			return chars(padded(b, at), r, 88, 'A', 16)
		case g.shape == Large:
			return chars(chars(b, r, 10, '!', 94), r, largeBytes, 'A', 16)
		}
		return chars(chars(b, r, 10, '!', 94), r, 89, 'A', 16)
	}
}

// prose has lines of 5 to 19 words, from a Zipf vocabulary of two million.
func (g *generator) prose() source {
	r, words := rand.New(rand.NewPCG(g.seed, math.MaxUint64)), make([][]byte, min(2_000_000, max(g.size, 2)))
	for i := range words {
		words[i] = chars(nil, r, 1+len(strconv.Itoa(i))+r.IntN(4), 'a', 26)
	}
	return func(r *rand.Rand) func([]byte, int64) []byte {
		zipf := rand.NewZipf(r, 1.1, 2, uint64(len(words)-1))
		return func(b []byte, at int64) []byte {
			for n := 5 + r.IntN(15); n > 0 || g.shape == Large && len(b) < largeBytes; n-- {
				switch word := g.pick(r, at+int64(len(b)), int64(zipf.Uint64()), int64(len(words))); g.shape {
				case Distinct:
					b = strconv.AppendUint(b, scramble(word), 36)
				case Sorted:
					b = padded(b, word)
				default:
					b = append(g.startKey(b), words[word]...)
				}
				b = append(b, ' ')
			}
			return b[:len(b)-1]
		}
	}
}

// scramble gives different numbers for different numbers below 2^40.
func scramble(n int64) uint64 { return uint64(n) * 0x9e3779b97f % (1 << 40) }

// visitBytes is less than nearly any visit has, so hardly any two start in one such stretch of the input.
const visitBytes = 80

// keyCount gives about six visits to an address, and to a page.
func (g *generator) keyCount() int64 {
	switch g.shape {
	case Distinct:
		return g.size/visitBytes + 1
	case Large:
		return g.size/largeBytes/6 + 1
	case LongKeys:
		return g.size/1100 + 1
	}
	return g.size/500 + 1
}

// visits have "ip url unix-time cents agent". The shape is that of the url for a join, and otherwise of the ip.
func (g *generator) visits(join bool) source {
	plain := &generator{shape: Plain}
	return func(r *rand.Rand) func([]byte, int64) []byte {
		return func(b []byte, at int64) []byte {
			other, key := r.Int64N(g.keyCount()), g.pick(r, at, r.Int64N(g.keyCount()), g.keyCount())
			if g.shape == Distinct {
				key /= visitBytes
			}
			if !join {
				b = plain.url(append(g.ip(b, key), '\t'), other)
			} else if b = plain.ip(b, other); g.shape == Large {
				b = g.url(append(chars(b, r, largeBytes, 'a', 26), '\t'), key)
			} else {
				b = g.url(append(b, '\t'), key)
			}
			b = strconv.AppendInt(append(b, '\t'), 1_700_000_000+r.Int64N(20_000), 10)
			b = append(strconv.AppendInt(append(b, '\t'), r.Int64N(10_000), 10), "\tagent/"...)
			if g.shape == Large && !join {
				b = chars(b, r, largeBytes, 'a', 26)
			}
			return chars(b, r, 10+r.IntN(20), 'a', 26)
		}
	}
}

func (g *generator) ip(b []byte, n int64) []byte {
	if b = g.startKey(b); g.shape == Sorted {
		return padded(b, n)
	}
	ip := uint32(n) * 2654435761
	for _, shift := range []int{24, 16, 8} {
		b = append(strconv.AppendUint(b, uint64(byte(ip>>shift)), 10), '.')
	}
	return strconv.AppendUint(b, uint64(byte(ip)), 10)
}

func (g *generator) url(b []byte, page int64) []byte {
	if b = append(g.startKey(b), "https://site"...); g.shape == Sorted {
		return append(padded(b, page), ".example/p"...)
	}
	return strconv.AppendUint(append(strconv.AppendInt(b, page%5000, 10), ".example/p/"...), uint64(uint32(page)*2246822519), 16)
}

func (g *generator) writePages(w *bufio.Writer) {
	r := rand.New(rand.NewPCG(g.seed, math.MaxUint64))
	for page := range g.keyCount() {
		fmt.Fprintf(w, "%s\t%d\n", g.url(nil, page), r.IntN(1000))
	}
}
