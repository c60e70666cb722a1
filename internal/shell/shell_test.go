package shell

import (
	"os/exec"
	"strings"
	"testing"

	"genbound/internal/expect"
)

func TestBashTakesAQuotedWordAsItsText(t *testing.T) {
	for _, text := range []string{
		"age", "Größe in cm", "price in $USD", "$(echo 1)", "`echo 1`", "it's $5!", `12" \ pipe`,
		"size\n(cm)", "\x1b[1m",
	} {
		printed, err := exec.CommandContext(t.Context(), "bash", "-c", "printf %s "+Quote(text)).Output()
		expect.Success(t, err)
		expect.Equal(t, Quote(text), string(printed), text)
		expect.Equal(t, "it has a control character", strings.ContainsAny(Quote(text), "\n\x1b"), false)
	}
}
