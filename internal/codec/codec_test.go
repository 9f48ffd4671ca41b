package codec_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/codec"
	"github.com/troupe-mr/troupe/internal/seeded"
)

type inner struct {
	Text string
	List []int8
}

type compound struct {
	Name  string
	Small int16
	Down  inner `mr:"desc"`
	Maybe *uint32
	Pair  [2]bool
	ID    [2]byte
	Tail  []byte
}

func compareCompound(a, b compound) int {
	bit := func(v bool) int { return map[bool]int{true: 1}[v] }
	optional := func(p *uint32) int64 {
		if p == nil {
			return -1
		}
		return int64(*p)
	}
	return cmp.Or(
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Small, b.Small),
		cmp.Compare(b.Down.Text, a.Down.Text), slices.Compare(b.Down.List, a.Down.List),
		cmp.Compare(optional(a.Maybe), optional(b.Maybe)),
		cmp.Compare(bit(a.Pair[0]), bit(b.Pair[0])), cmp.Compare(bit(a.Pair[1]), bit(b.Pair[1])),
		bytes.Compare(a.ID[:], b.ID[:]), bytes.Compare(a.Tail, b.Tail))
}

// Few distinct bytes, and those that the encoding itself uses, so that ties reach the later fields.
var tricky = rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0xff}), 0, 2)

var compounds = rapid.Custom(func(t *rapid.T) compound {
	return compound{
		Name: string(tricky.Draw(t, "")), Small: rapid.SampledFrom([]int16{-300, 0}).Draw(t, ""),
		Down:  inner{string(tricky.Draw(t, "")), rapid.SliceOfN(rapid.Int8Range(-1, 0), 0, 2).Draw(t, "")},
		Maybe: rapid.Ptr(rapid.Uint32(), true).Draw(t, ""), Pair: rapid.Make[[2]bool]().Draw(t, ""),
		ID: rapid.Make[[2]byte]().Draw(t, ""), Tail: tricky.Draw(t, ""),
	}
})

func mustNew[T any](t rapid.TB, mode codec.Mode) *codec.Codec[T] {
	t.Helper()
	c, err := codec.New[T](mode)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func orderAndRoundTrip[T any](values *rapid.Generator[T], compare func(a, b T) int) func(*testing.T) {
	return func(t *testing.T) {
		seeded.Check(t, 300, func(t *rapid.T) {
			mode := codec.Key | rapid.SampledFrom([]codec.Mode{0, codec.Delimited}).Draw(t, "mode")
			c, list := mustNew[T](t, mode), rapid.SliceOfN(values, 2, 12).Draw(t, "values")
			for _, a := range list {
				encoded := bytes.Clone(c.Encode(a))
				for _, b := range list {
					if got, want := bytes.Compare(encoded, c.Append(nil, b)), compare(a, b); got != want {
						t.Fatalf("%v against %v: the bytes compare as %d, want %d", a, b, got, want)
					}
				}
				size := len(encoded)
				if mode&codec.Delimited != 0 {
					encoded = append(encoded, 0xff, 0)
				}
				if got, n, err := c.Decode(encoded); err != nil || n != size || compare(got, a) != 0 {
					t.Fatalf("%v came back as %v from %d of %d bytes, error %v", a, got, n, size, err)
				}
			}
		})
	}
}

func TestKeysKeepTheirOrderAndComeBack(t *testing.T) {
	t.Run("int64", orderAndRoundTrip(rapid.Int64(), cmp.Compare))
	t.Run("int8", orderAndRoundTrip(rapid.Int8(), cmp.Compare))
	t.Run("uint64", orderAndRoundTrip(rapid.Uint64(), cmp.Compare))
	t.Run("float64", orderAndRoundTrip(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0})), cmp.Compare))
	t.Run("float32", orderAndRoundTrip(rapid.Float32(), cmp.Compare))
	t.Run("string", orderAndRoundTrip(rapid.String(), cmp.Compare))
	t.Run("bytes", orderAndRoundTrip(tricky, bytes.Compare))
	t.Run("struct", orderAndRoundTrip(compounds, compareCompound))
	t.Run("time", orderAndRoundTrip(rapid.Custom(func(t *rapid.T) time.Time {
		zone := time.FixedZone("", 3600*rapid.IntRange(-2, 2).Draw(t, ""))
		return time.Unix(rapid.Int64Range(-1e11, 1e11).Draw(t, ""), rapid.Int64Range(0, 1e9-1).Draw(t, "")).In(zone)
	}), time.Time.Compare))
}

func TestAllNaNsAreOneKey(t *testing.T) {
	c := mustNew[float64](t, codec.Key)
	if a, b := c.Append(nil, math.NaN()), c.Append(nil, math.Float64frombits(0xfff8000000000123)); !bytes.Equal(a, b) {
		t.Errorf("%x and %x differ", a, b)
	}
}

type stamped struct {
	time.Time // its marshaller must not hide the other fields
	note      string
	Addr      netip.Addr
	Big       *big.Int
	Counts    map[string][]float64
	Zero      float64
}

var sampleValue = stamped{
	Time: time.Date(2020, 1, 2, 3, 4, 5, 6, time.FixedZone("", -7200)), note: "a\x00b", Addr: netip.MustParseAddr("10.0.0.1"),
	Big: big.NewInt(-1 << 62), Counts: map[string][]float64{"x": {1.5}, "y": nil}, Zero: math.Copysign(0, -1),
}

func TestValuesComeBackExactly(t *testing.T) {
	c := mustNew[stamped](t, codec.Value)
	got, _, err := c.Decode(c.Append(nil, sampleValue))
	if err != nil || got.Format(time.RFC3339Nano) != "2020-01-02T03:04:05.000000006-02:00" || got.note != "a\x00b" ||
		got.Addr != sampleValue.Addr || got.Big.Cmp(sampleValue.Big) != 0 || !math.Signbit(got.Zero) ||
		!gocmp.Equal(got.Counts, sampleValue.Counts, cmpopts.EquateEmpty()) {
		t.Errorf("got %#v, error %v", got, err)
	}
}

// Record files hold these bytes, so they must never change.
func TestTheEncodingIsFixed(t *testing.T) {
	n := uint32(1000)
	got := mustNew[compound](t, codec.Value).Append(nil, compound{"a\x00", -300, inner{"b", []int8{5}}, &n, [2]bool{true}, [2]byte{7, 8}, []byte("z")})
	if want := "6100ff0001" + "86fed4" + "9dfffe" + "fe72ff" + "01f903e8" + "8988" + "0708" + "7a"; hex.EncodeToString(got) != want {
		t.Errorf("got  %x\nwant %s", got, want)
	}
}

func TestDecodedValuesShareNothing(t *testing.T) {
	c := mustNew[inner](t, codec.Value)
	encoded := c.Append(nil, inner{"first", []int8{1}})
	first, _, _ := c.Decode(encoded)
	clear(encoded)
	_, _, _ = c.Decode(c.Append(nil, inner{"other", []int8{2}}))
	if first.Text != "first" || first.List[0] != 1 {
		t.Errorf("the first value became %v", first)
	}
}

type tree struct{ Children []tree }

func refusal[T any](mode codec.Mode) error {
	_, err := codec.New[T](mode)
	return err
}

func TestUnsupportedTypesAreNamed(t *testing.T) {
	for want, err := range map[string]error{
		".Handler is of kind func": refusal[struct{ Handler func() }](codec.Value),
		"is of kind interface":     refusal[[]error](codec.Value),
		"has no order":             refusal[map[string]int](codec.Key),
		"big.Int, which has no":    refusal[*big.Int](codec.Key),
		"recursive":                refusal[tree](codec.Value),
		`mr:"down"`: refusal[struct {
			N int `mr:"down"`
		}](codec.Key),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func printed[T any](t *testing.T, v T) string {
	t.Helper()
	p, err := codec.NewPrinter[T]("|")
	if err != nil {
		t.Fatal(err)
	}
	return string(p.Append(nil, v))
}

func TestText(t *testing.T) {
	for want, got := range map[string]string{
		"":                              printed(t, struct{}{}),
		"a|-3|b|1,2||true,false|0aff|z": printed(t, compound{"a", -3, inner{"b", []int8{1, 2}}, nil, [2]bool{true}, [2]byte{10, 255}, []byte("z")}),
		"1000000,0.1,1e+21,1e-07":       printed(t, []float64{1e6, 0.1, 1e21, 1e-7}),
		"a:1,b:":                        printed(t, []inner{{"a", []int8{1}}, {"b", nil}}),
		"1m30s":                         printed(t, 90*time.Second),
		"2020-01-02T03:04:05.000000006-02:00|a\x00b|10.0.0.1|-4611686018427387904|x=1.5,y=|-0": printed(t, sampleValue),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	type everything struct {
		compound
		Value stamped
	}
	c := mustNew[everything](f, codec.Value)
	f.Add(c.Append(nil, everything{Value: sampleValue}))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, _, err := c.Decode(data)
		if err != nil {
			return
		}
		encoded := c.Append(nil, v)
		if again, _, err := c.Decode(encoded); err != nil || !bytes.Equal(c.Append(nil, again), encoded) {
			t.Errorf("%x does not survive a second trip: %v", encoded, err)
		}
	})
}
