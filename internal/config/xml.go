package config

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFiles bounds includes, and so ends any cycle of them.
const maxFiles = 256

// An element is any XML element; Hadoop's few kinds share these parts.
type element struct {
	XMLName   xml.Name
	NameAttr  string    `xml:"name,attr"`
	ValueAttr string    `xml:"value,attr"`
	FinalAttr string    `xml:"final,attr"`
	Href      string    `xml:"href,attr"`
	Name      string    `xml:"name"`
	Value     string    `xml:"value"`
	Final     string    `xml:"final"`
	Children  []element `xml:",any"`
}

type loader struct {
	properties Properties
	final      map[string]bool
	files      int
}

func (l *loader) loadFile(path string) error {
	if l.files++; l.files > maxFiles {
		return fmt.Errorf("%s: more than %d configuration files; does one include itself?", path, maxFiles)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read configuration: %w", err)
	}
	return l.load(data, path)
}

func (l *loader) load(data []byte, path string) error {
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(encoding.Nop.NewDecoder())))
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") { // its byte-order mark has had it decoded
			return r, nil
		}
		return charset.NewReaderLabel(label, r)
	}
	var root element
	if err := decoder.Decode(&root); err != nil {
		return fmt.Errorf("%s: %w; want Hadoop's XML: <configuration><property><name>…</name><value>…</value></property></configuration>", path, err)
	}
	if err := decoder.Decode(new(element)); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: there is more after </%s>; move it inside, or to a file of its own", path, root.XMLName.Local)
	}
	return l.apply(root, path)
}

func (l *loader) apply(e element, path string) error {
	switch e.XMLName.Local {
	case "configuration", "fallback":
		for _, child := range e.Children {
			if err := l.apply(child, path); err != nil {
				return err
			}
		}
		return nil
	case "property":
		return l.applyProperty(e, path)
	case "include":
		included := e.Href
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		if _, err := os.Stat(included); errors.Is(err, fs.ErrNotExist) && len(e.Children) > 0 {
			return l.apply(e.Children[0], path)
		}
		return l.loadFile(included)
	case "description":
		return nil
	default:
		return fmt.Errorf("%s: unknown element <%s>; want <property> elements inside <configuration>, in lower case", path, e.XMLName.Local)
	}
}

func (l *loader) applyProperty(e element, path string) error {
	name, value := Canonical(strings.TrimSpace(cmp.Or(e.Name, e.NameAttr))), cmp.Or(e.Value, e.ValueAttr)
	if name == "" {
		return fmt.Errorf("%s: the <property> with the value %q has no <name>", path, value)
	}
	for _, child := range e.Children {
		if tag := child.XMLName.Local; tag != "description" && tag != "source" && tag != "tag" && tag != "on" {
			return fmt.Errorf("%s: the property %s has an unknown element <%s>; want <name>, <value> and <final>", path, name, tag)
		}
	}
	if value != "" && !l.final[name] {
		l.properties[name] = value
	}
	if strings.EqualFold(strings.TrimSpace(cmp.Or(e.Final, e.FinalAttr)), "true") {
		l.final[name] = true
	}
	return nil
}

// jobXML is job.xml. Hadoop can read it, but for values that XML cannot hold: those are in base64.
type jobXML struct {
	XMLName    xml.Name      `xml:"configuration"`
	Properties []jobProperty `xml:"property"`
}

type jobProperty struct {
	Base64 bool   `xml:"base64,attr,omitempty"`
	Name   string `xml:"name"`
	Value  string `xml:"value"`
}

// Marshal returns the properties as job.xml.
func (p Properties) Marshal() ([]byte, error) {
	var job jobXML
	for _, name := range slices.Sorted(maps.Keys(p)) {
		property := jobProperty{Name: name, Value: p[name]}
		if !fitsXML(name) || !fitsXML(p[name]) {
			property = jobProperty{true, base64.StdEncoding.EncodeToString([]byte(name)), base64.StdEncoding.EncodeToString([]byte(p[name]))}
		}
		job.Properties = append(job.Properties, property)
	}
	return xml.MarshalIndent(job, "", "  ")
}

func fitsXML(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
	})
}

// Unmarshal reads job.xml back exactly.
func Unmarshal(data []byte) (Properties, error) {
	var job jobXML
	if err := xml.Unmarshal(data, &job); err != nil {
		return nil, err
	}
	p := Properties{}
	for _, property := range job.Properties {
		if !property.Base64 {
			p[property.Name] = property.Value
			continue
		}
		name, nameErr := base64.StdEncoding.DecodeString(property.Name)
		value, valueErr := base64.StdEncoding.DecodeString(property.Value)
		if err := cmp.Or(nameErr, valueErr); err != nil {
			return nil, err
		}
		p[string(name)] = string(value)
	}
	return p, nil
}
