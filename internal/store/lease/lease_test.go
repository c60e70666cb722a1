package lease

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"genbound/internal/expect"
)

// onEachStorage runs a test with file locks that work, that fail, that do nothing, and that a dead node still holds.
func onEachStorage(t *testing.T, test func(t *testing.T, folder string)) {
	t.Helper()
	heartbeatInterval = 10 * time.Millisecond
	for name, behaviour := range map[string]func(int, int) error{
		"working": unix.Flock,
		"absent":  func(int, int) error { return unix.ENOSYS },
		"ignored": func(int, int) error { return nil },
		"stuck":   func(int, int) error { return unix.EWOULDBLOCK },
	} {
		flock, heartbeatTimeout = behaviour, time.Minute
		t.Run(name, func(t *testing.T) { test(t, t.TempDir()) })
	}
}

func quiet(string) {}

func TestOnlyOneHoldsIt(t *testing.T) {
	onEachStorage(t, func(t *testing.T, folder string) {
		t.Helper()
		for range 5 {
			var winner *Lease
			var refused atomic.Int32
			var rivals sync.WaitGroup
			for range 6 {
				rivals.Go(func() {
					if lease, err := Acquire(t.Context(), folder, quiet); errors.Is(err, ErrHeld) {
						refused.Add(1)
					} else {
						winner = lease
					}
				})
			}
			rivals.Wait()
			expect.Equal(t, "refused", refused.Load(), 5)
			expect.Success(t, errors.Join(winner.Check(), winner.Release()))
		}
		left, _ := os.ReadDir(folder)
		expect.Equal(t, "files left", len(left), 0)
	})
}

func TestTheDeadDoNotBlockIt(t *testing.T) {
	onEachStorage(t, func(t *testing.T, folder string) {
		t.Helper()
		heartbeatTimeout = 50 * time.Millisecond
		dead, err := Acquire(t.Context(), folder, quiet)
		expect.Success(t, err)
		dead.stop()
		<-dead.stopped
		expect.Success(t, dead.file.Close())
		for name, content := range map[string]string{
			"node":  `{"host": "gpu7", "pid": 1, "kernel": "another", "beat": 9}`,
			"empty": "",
		} {
			expect.Success(t, os.WriteFile(filepath.Join(folder, prefix+name), []byte(content), 0o644))
		}

		var warnings string
		heir, err := Acquire(t.Context(), folder, func(text string) { warnings += text })
		expect.Success(t, err)
		expect.Contains(t, warnings, `process 1 on "gpu7" left a lock`)
		expect.Error(t, dead.Check(), "took it over")
		expect.Success(t, errors.Join(heir.Check(), heir.Release()))
	})
}

func TestASignalEndsTheWait(t *testing.T) {
	folder := t.TempDir()
	heartbeatTimeout = time.Minute
	expect.Success(t, os.WriteFile(filepath.Join(folder, prefix+"node"), []byte("{}"), 0o644))
	ctx, stop := context.WithCancelCause(t.Context())
	_, err := Acquire(ctx, folder, func(string) { stop(errors.New("signalled")) })
	expect.Error(t, err, "signalled")
}
