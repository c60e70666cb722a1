// Package shell spells users' text for the commands that messages suggest.
package shell

import (
	"fmt"
	"strconv"
	"strings"
)

// Longest is how many characters a flag's value may have, to be spelled out in a message.
const Longest = 500

// Quote gives one word that bash and zsh take as the text itself, and that has nothing for a terminal to act on.
func Quote(text string) string {
	quoted := strconv.Quote(fmt.Sprintf("%.*s", Longest, text))
	if !strings.ContainsAny(quoted, "\\$`!") {
		return quoted
	}
	return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
}
