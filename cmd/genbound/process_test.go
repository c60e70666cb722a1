package main

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"genbound/internal/expect"
)

const asProgram = "GENBOUND_TEST_AS_PROGRAM"

// TestMain lets tests run this binary as genbound itself.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	// A GPU's choices go to a cache of the tests' own.
	cache, err := os.MkdirTemp("", "genbound-cache")
	if err := errors.Join(err, os.Setenv("XDG_CACHE_HOME", cache)); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(cache) }()
	m.Run()
}

// process is genbound in a process of its own.
type process struct {
	*exec.Cmd
	lines *bufio.Scanner
	log   strings.Builder
}

// start runs a command line after some shell commands, which may be none.
func start(t *testing.T, setup, line string, more ...string) *process {
	t.Helper()
	args := append(append([]string{"-ec", setup + "\n" + `exec "$0" "$@"`, os.Args[0]}, strings.Fields(line)...),
		more...)
	p := &process{Cmd: exec.CommandContext(t.Context(), "bash", args...)}
	p.Env = append(os.Environ(), asProgram+"=1")
	stderr, err := p.StderrPipe()
	expect.Success(t, err)
	expect.Success(t, p.Start())
	p.lines = bufio.NewScanner(stderr)
	return p
}

// await reads the log up to a line with the text, or to its end.
func (p *process) await(text string) *process {
	for p.lines.Scan() {
		if p.log.WriteString(p.lines.Text() + "\n"); strings.Contains(p.lines.Text(), text) {
			break
		}
	}
	return p
}

// finish returns the exit status, which is −1 after a kill, and the log.
func (p *process) finish() (status int, log string) {
	_ = p.await("\x00").Wait()
	return p.ProcessState.ExitCode(), p.log.String()
}
