// Package human writes quantities for people.
package human

import (
	"fmt"
	"strconv"

	"github.com/docker/go-units"
)

// Size writes a number of bytes to three digits, in powers of 1,000.
func Size(bytes int64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", float64(bytes)), 64) // so that 999,900 is 1 MB
	return units.CustomSize("%.3g %s", rounded, 1000, []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"})
}

// Count writes a number with a noun that takes an s in the plural.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
