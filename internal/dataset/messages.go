package dataset

import (
	"fmt"
	"strings"
)

// listed joins the first few of some phrases.
func listed(phrases []string) string {
	const most = 8
	if len(phrases) > most {
		phrases = append(phrases[:most:most], fmt.Sprintf("and %d more", len(phrases)-most))
	}
	return strings.Join(phrases, ", ")
}

// quoted lists the first few of some names from a file, each cut to a readable length.
func quoted(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%.24q…", names[:most])
	}
	return fmt.Sprintf("%.24q", names)
}
