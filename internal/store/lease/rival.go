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

// outlast returns once a rival's file is gone, and removes it if its holder is dead.
func outlast(ctx context.Context, path string, warn func(string)) error {
	var first *holder
	// An empty file is a claim that has not been won, which takes a live process no time.
	for started := time.Now(); time.Since(started) < patience && (first != nil || time.Since(started) < claimPatience); {
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		if rival := new(holder); json.Unmarshal(content, rival) == nil {
			held := fmt.Errorf("%w in %s: process %d on %q; wait for it or stop it, or choose another --out",
				ErrHeld, filepath.Dir(path), rival.PID, rival.Host)
			if rival.Kernel != "" && rival.Kernel == bootID() {
				switch err := tryLock(path); {
				case err == nil:
					return remove(path)
				case errors.Is(err, unix.EWOULDBLOCK):
					return held
				}
			}
			if first == nil {
				first = rival
				warn(fmt.Sprintf("process %d on %q left a lock; waiting up to %v for a sign of its life", rival.PID, rival.Host, patience))
			}
			if rival.Beat != first.Beat {
				return held
			}
		}
		if err := sleep(ctx, beatInterval/50); err != nil {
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
