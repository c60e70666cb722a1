package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	_ "genbound/internal/commands"
	"genbound/internal/config"
	"genbound/internal/expect"
)

func read(t *testing.T, content string) (config.Values, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	expect.Success(t, os.WriteFile(path, []byte(content), 0o644))
	return config.ReadFile(path)
}

func TestFilesFromWindows(t *testing.T) {
	const text = "# run\r\nlr = 0.5\r\nbatch = \"full\"\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	expect.Success(t, err)
	for _, content := range []string{text, "\ufeff" + text, wide} {
		values, err := read(t, content)
		expect.Success(t, err)
		expect.Equal(t, "values", values, config.Values{"lr": "0.5", "batch": "full"})
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for content, message := range map[string]string{
		"sigma_ratio = 1":         `the nearest is "sigma-ratio"`,
		"lr = 1\nbatch = full":    "line 2",
		"lr = 1\nlr = 2":          "already defined",
		"[train]\nlr = 1":         "top-level",
		"corrupt = [0, 1]":        "one number",
		"steps = -4":              "config.toml, line 1: steps must be",
		string(make([]byte, 2e6)): "1 MiB",
	} {
		_, err := read(t, content)
		expect.Error(t, err, message)
	}
}

func TestHugeKeysAndManyKeysAreRefusedInALine(t *testing.T) {
	var many strings.Builder
	for i := range 90000 {
		fmt.Fprintf(&many, "k%d=1,", i)
	}
	for _, text := range []string{
		"a" + strings.Repeat(".a", 50000) + "=1", "[" + strings.Repeat("a", 500000) + "]",
		strings.ReplaceAll(many.String(), ",", "\n"),
		"a={" + many.String() + "}", "a=[{" + many.String() + "}]", "a=" + strings.Repeat("{a=", 100000),
		"a=" + strings.Repeat("[", 1000000), "lr='" + strings.Repeat("x", 500000) + "'",
	} {
		_, err := read(t, text)
		expect.Error(t, err, "line ")
		expect.Equal(t, "the message is short", len(err.Error()) < 400, true)
	}
}
