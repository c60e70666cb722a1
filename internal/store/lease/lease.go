// Package lease keeps two processes from writing to one folder, also on shared storage whose file
// locks do not work or outlive a dead node.
//
// A process creates a file of its own in the folder, and holds the lease if it then finds no other.
// It rewrites the file every few seconds, so that others can tell that it is alive without comparing
// clocks. Within one kernel, a file lock tells them at once.
package lease

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	prefix       = ".lock-"
	claimTimeout = 2 * time.Second
)

// Tests change these.
var (
	heartbeatInterval = 5 * time.Second
	heartbeatTimeout  = 30 * time.Second // a holder that is silent this long counts as dead
	flock             = unix.Flock
)

// holder is the content of a lease's file, which is empty until the lease is won.
type holder struct {
	Host   string `json:"host"`
	PID    int    `json:"pid"`
	Kernel string `json:"kernel"` // the boot id; empty unless the file is locked
	Beat   int64  `json:"beat"`
}

// Lease is the right to write to a folder.
type Lease struct {
	file    *os.File
	stop    context.CancelFunc
	stopped chan struct{}
}

// Acquire takes a folder's lease, or fails if a live process holds it. It calls warn before it waits.
func Acquire(ctx context.Context, folder string, warn func(string)) (*Lease, error) {
	for {
		name := prefix + rand.Text()
		file, err := os.OpenFile(filepath.Join(folder, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, err
		}
		names, err := list(folder)
		if err == nil && slices.Equal(names, []string{name}) {
			return hold(file)
		}
		if err = errors.Join(err, discard(file)); err != nil {
			return nil, err
		}
		for _, other := range names {
			if err := waitForRelease(ctx, filepath.Join(folder, other), warn); err != nil {
				return nil, err
			}
		}
		time.Sleep(mathrand.N(20 * time.Millisecond)) // so that two processes do not collide again
	}
}

func list(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if isLease, _ := filepath.Match(prefix+"*", entry.Name()); isLease {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func hold(file *os.File) (*Lease, error) {
	self := holder{PID: os.Getpid()}
	self.Host, _ = os.Hostname()
	if flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && errors.Is(tryLock(file.Name()), unix.EWOULDBLOCK) {
		self.Kernel = bootID()
	}
	if err := self.write(file.Name()); err != nil {
		return nil, errors.Join(err, discard(file))
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &Lease{file, stop, make(chan struct{})}
	go func() {
		defer close(l.stopped)
		for sleep(ctx, heartbeatInterval) == nil {
			self.Beat++
			_ = self.write(file.Name()) // Check reports a lost lease
		}
	}()
	return l, nil
}

// write opens and closes the file, since that is when NFS shows a change to other nodes.
func (h holder) write(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(h), file.Close())
}

// Check fails if another process has taken the lease, as it may while this one is suspended. Call it before a write.
func (l *Lease) Check() error {
	file, err := os.Open(l.file.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s was removed, or another process took it over while this one stood still",
			filepath.Dir(l.file.Name()))
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Release gives the lease up.
func (l *Lease) Release() error {
	l.stop()
	<-l.stopped
	return discard(l.file)
}

func discard(file *os.File) error { return errors.Join(file.Close(), remove(file.Name())) }

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
