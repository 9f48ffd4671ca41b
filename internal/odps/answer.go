package odps

import (
	"encoding/json"
	"io"
	"strings"
)

// An answer is what a statement prints as JSON.
type answer struct {
	Message string   `json:"message,omitempty"`
	Names   []string `json:"names,omitzero"`
	Columns []string `json:"columns,omitempty"`
	// Rows holds each value as text, and nil for NULL. More says that there are others.
	Rows [][]*string `json:"rows,omitzero"`
	More bool        `json:"more,omitempty"`
}

func newTable(columns ...string) *answer { return &answer{Columns: columns, Rows: [][]*string{}} }

func (a *answer) add(cells ...string) {
	row := make([]*string, len(cells))
	for i := range cells {
		row[i] = &cells[i]
	}
	a.Rows = append(a.Rows, row)
}

func (c call) tell(a *answer, text string) error {
	if c.JSON {
		return json.NewEncoder(c.Out).Encode(a)
	}
	_, err := io.WriteString(c.Out, text)
	return err
}

func (c call) say(message string) error { return c.tell(&answer{Message: message}, message+"\n") }

func (c call) list(names []string) error {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(printable(name) + "\n")
	}
	return c.tell(&answer{Names: append([]string{}, names...)}, text.String())
}
