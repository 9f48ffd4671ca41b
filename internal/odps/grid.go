package odps

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// printable keeps users' text from steering a terminal.
func printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// maxPadding keeps one long cell from widening every row.
const maxPadding = 80

const nullText = `\N`

func cellText(cell *string) string {
	if cell == nil {
		return nullText
	} else if *cell == nullText {
		return strconv.Quote(nullText)
	}
	return printable(*cell)
}

// grid draws a table in a frame.
func (a *answer) grid() string {
	header := newTable()
	header.add(a.Columns...)
	var rows [][]string
	widths := make([]int, len(a.Columns))
	for _, row := range append(header.Rows, a.Rows...) {
		cells := make([]string, len(row))
		rows = append(rows, cells)
		for i := range cells {
			cells[i] = cellText(row[i])
			widths[i] = min(max(widths[i], utf8.RuneCountInString(cells[i])), maxPadding)
		}
	}
	dashes := make([]string, len(widths))
	for i, width := range widths {
		dashes[i] = strings.Repeat("-", width+2)
	}
	rule := "+" + strings.Join(dashes, "+") + "+"
	var text strings.Builder
	for n, cells := range rows {
		if n <= 1 {
			text.WriteString(rule + "\n")
		}
		for i, cell := range cells {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String() + rule + "\n"
}
