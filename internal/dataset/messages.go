package dataset

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"genbound/internal/shell"
)

// listed joins the first few of some phrases.
func listed(phrases []string) string { return listedUpTo(8, phrases) }

func listedUpTo(most int, phrases []string) string {
	if len(phrases) > most {
		phrases = append(phrases[:most:most], fmt.Sprintf("and %d more", len(phrases)-most))
	}
	return strings.Join(phrases, ", ")
}

// quoted lists the first few of some names from a file, each cut to a readable length.
func quoted(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%.40q…", names[:most])
	}
	return fmt.Sprintf("%.40q", names)
}

// quotedEnds is [quoted] with the last few names too.
func quotedEnds(names []string) string {
	const most = 8
	if len(names) > 2*most {
		return fmt.Sprintf("%.40q…%.40q", names[:most], names[len(names)-most:])
	}
	return fmt.Sprintf("%.40q", names)
}

// printable is a file's name, in quotes if it has a character that a terminal would act on.
func printable(name string) string {
	if strings.ContainsFunc(name, func(char rune) bool { return !strconv.IsPrint(char) }) {
		return fmt.Sprintf("%.200q", name)
	}
	return fmt.Sprintf("%.200s", name)
}

// shellWord quotes a flag's value if it has anything but letters, digits and plain punctuation.
func shellWord(value string) string {
	if strings.ContainsFunc(value, func(char rune) bool {
		return !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune(",.-_", char)
	}) {
		return shell.Quote(value)
	}
	return value
}
