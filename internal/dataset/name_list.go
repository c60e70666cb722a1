package dataset

import (
	"encoding/csv"
	"strings"
)

// A flag lists names as a row of CSV does: a,b,"c,d".

func splitNames(list string) []string {
	if !strings.Contains(list, `"`) {
		return strings.Split(list, ",")
	}
	parser := csv.NewReader(strings.NewReader(list))
	parser.LazyQuotes, parser.TrimLeadingSpace = true, true
	names, _ := parser.Read() // with lazy quotes, only an empty line fails
	return names
}

func joinNames(names []string) string {
	var list strings.Builder
	_ = csv.NewWriter(&list).WriteAll([][]string{names})
	return strings.TrimSuffix(list.String(), "\n")
}
