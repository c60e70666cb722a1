package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ErrHeld marks a folder that a live process is writing to.
var ErrHeld = errors.New("another process is at work")

// waitForRelease returns once another process's file is gone, and removes it if its holder is dead.
func waitForRelease(ctx context.Context, path string, warn func(string)) error {
	var first *holder
	// The file is empty until its process has won the lease, which takes a live one only a moment.
	timeout := min(claimTimeout, heartbeatTimeout)
	for started := time.Now(); time.Since(started) < timeout; {
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		if other := new(holder); json.Unmarshal(content, other) == nil {
			held := fmt.Errorf("%w in %s: process %d on %q; wait for it or stop it, or choose another --out",
				ErrHeld, filepath.Dir(path), other.PID, other.Host)
			if other.Kernel != "" && other.Kernel == bootID() {
				switch err := tryLock(path); {
				case err == nil:
					return remove(path)
				case errors.Is(err, unix.EWOULDBLOCK):
					return held
				}
			}
			if first == nil {
				first, timeout = other, heartbeatTimeout
				warn(fmt.Sprintf("process %d on %q left a lock; waiting up to %v for a sign of its life",
					other.PID, other.Host, heartbeatTimeout))
			}
			if other.Beat != first.Beat {
				return held
			}
		}
		if err := sleep(ctx, heartbeatInterval/50); err != nil {
			return err
		}
	}
	return remove(path)
}

// tryLock succeeds if no process has the file locked. Its shared lock does not look like a holder's to others who try.
func tryLock(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), file.Close())
}

// bootID tells this running kernel from all others. Containers on one host share it.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
