package lines

import (
	"errors"
	"strings"
)

const (
	toUTF8 = "convert it to UTF-8, for instance with iconv -f "
	unpack = "unpack it first"
)

var signatures = []struct{ start, is, remedy string }{
	{"\xff\xfe\x00\x00", "UTF-32 text", toUTF8 + "UTF-32 -t UTF-8"},
	{"\x00\x00\xfe\xff", "UTF-32 text", toUTF8 + "UTF-32 -t UTF-8"},
	{"\xff\xfe", "UTF-16 text", toUTF8 + "UTF-16 -t UTF-8"},
	{"\xfe\xff", "UTF-16 text", toUTF8 + "UTF-16 -t UTF-8"},
	{"\x1f\x8b\x08", "gzip data", "give it the extension .gz"},
	{"\x28\xb5\x2f\xfd", "zstd data", "give it the extension .zst"},
	{"BZh91AY&SY", "bzip2 data", "give it the extension .bz2"},
	{"\xfd7zXZ\x00", "xz data", unpack},
	{"\x04\x22\x4d\x18", "lz4 data", unpack},
	{"PK\x03\x04", "a zip archive or a spreadsheet", unpack + ", or save it as text"},
}

// CheckSignature says so if a file's first line shows that reading it as lines would give nonsense.
func CheckSignature(firstLine []byte) error {
	start := string(firstLine[:min(len(firstLine), 16)])
	for _, s := range signatures {
		if strings.HasPrefix(start, s.start) {
			return errors.New("it is " + s.is + "; " + s.remedy)
		}
	}
	return nil
}
