package store

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"genbound/internal/checkpoint"
)

// stepLog is steps.csv or epochs.csv, open for appending.
type stepLog struct {
	name    string
	columns []string
	kept    []int // for each column of the file, which may be older, its place in columns or −1
	flushed time.Time
	file    *os.File
	pending []byte            // whole rows not yet in the file
	end     checkpoint.Prefix // pending rows included

	lastStep   int64 // of the last row appended, or −1
	beforeLast checkpoint.Prefix
}

// OpenLog starts the log, or cuts it back to the rows that a checkpoint vouches for. A log goes on with the columns
// that it began with.
func (f *Folder) OpenLog(from *checkpoint.Checkpoint) (err error) {
	if from != nil {
		f.log.end = from.Log
	}
	if f.log.file, err = os.OpenFile(f.file(f.log.name), os.O_RDWR|os.O_CREATE, 0o666); err == nil {
		err = f.log.file.Truncate(f.log.end.Bytes)
	}
	header := f.log.columns
	if from == nil {
		f.log.add(f.log.columns)
	} else if err == nil {
		var line string
		line, err = bufio.NewReader(f.log.file).ReadString('\n')
		header = strings.Split(strings.TrimSpace(line), ",")
	}
	f.log.kept = make([]int, len(header))
	for i, name := range header {
		f.log.kept[i] = slices.Index(f.log.columns, name)
	}
	return cannotWrite(f.log.name, err)
}

// add takes cells that need no quoting.
func (l *stepLog) add(cells []string) {
	start := len(l.pending)
	l.pending = append(append(l.pending, strings.Join(cells, ",")...), '\n')
	row := l.pending[start:]
	l.end = checkpoint.Prefix{Bytes: l.end.Bytes + int64(len(row)), CRC32: crc32.Update(l.end.CRC32, crc32.IEEETable,
		row)}
}

// Append adds a step's row. Unless it is urgent, it waits for others that come within a second.
func (f *Folder) Append(step int64, cells []string, urgent bool) error {
	f.log.lastStep, f.log.beforeLast = step, f.log.end
	kept := make([]string, len(f.log.kept))
	for i, at := range f.log.kept {
		if at >= 0 {
			kept[i] = cells[at]
		}
	}
	f.log.add(kept)
	if !urgent && time.Since(f.log.flushed) < time.Second {
		return nil
	}
	return f.flush()
}

// flush writes the appended rows, so that a reader of a running log sees whole rows.
func (f *Folder) flush() error {
	l := &f.log
	if err := f.lease.Check(); err != nil {
		return cannotWrite(f.log.name, err)
	}
	start := l.end.Bytes - int64(len(l.pending))
	if _, err := l.file.WriteAt(l.pending, start); err != nil {
		_ = l.file.Truncate(start)
		return cannotWrite(f.log.name, err)
	}
	l.pending, l.flushed = l.pending[:0], time.Now()
	return nil
}

// Sync flushes, and waits for the rows to reach the disk.
func (f *Folder) Sync() error {
	if err := f.flush(); err != nil {
		return err
	}
	return cannotWrite(f.log.name, f.log.file.Sync())
}

// before is the part of the log that precedes the row of the latest step, whether or not that has one.
func (l *stepLog) before(step int64) checkpoint.Prefix {
	if l.lastStep == step {
		return l.beforeLast
	}
	return l.end
}

func (l *stepLog) close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

var errOtherLog = errors.New("the log no longer starts with the rows that it had then")

func checkPrefix(path string, want checkpoint.Prefix) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	digest := crc32.NewIEEE()
	_, err = io.CopyN(digest, file, want.Bytes)
	if errors.Is(err, io.EOF) || err == nil && digest.Sum32() != want.CRC32 {
		return errOtherLog
	}
	return err
}
