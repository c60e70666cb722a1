package store

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"strings"

	"genbound/internal/checkpoint"
)

// Restatement changes cells of a log that follow from its others.
type Restatement struct {
	Columns     []string // that the log gains, if it lacks them
	Change      func(row map[string]string)
	PlannedStep *int64 // for checkpoints that have none
}

// Restate rewrites the log, and has the checkpoints vouch for its rows as they become. They are written first, and go
// on vouching for the rows as they were, so a kill at any moment loses nothing. A log that was saved by another program
// is left alone. Call it before [Folder.OpenLog].
func (f *Folder) Restate(r Restatement) error {
	before, err := os.ReadFile(f.file(f.log.name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	after, ends := r.apply(before)
	for _, name := range []string{previousFile, checkpointFile} {
		content, _ := os.ReadFile(f.file(name))
		c, err := checkpoint.Decode(content)
		if err != nil || f.matchLog(c) != nil { // Recover says what is wrong with it
			continue
		}
		restated := checkpoint.Prefix{Bytes: ends[c.Log.Bytes], CRC32: crc32.ChecksumIEEE(after[:ends[c.Log.Bytes]])}
		if restated == c.Log && (c.PlannedStep != nil || r.PlannedStep == nil) {
			continue
		}
		if c.Log, c.EarlierLog = restated, new(c.Log); c.PlannedStep == nil {
			c.PlannedStep = r.PlannedStep
		}
		if content, err = c.Encode(); err == nil {
			err = f.replace(name, content)
		}
		if err != nil {
			return err
		}
	}
	if bytes.Equal(before, after) {
		return nil
	}
	return f.replace(f.log.name, after)
}

// apply returns the new log, and for the end of each old line the end of its new one.
func (r Restatement) apply(log []byte) (restated []byte, ends map[int64]int64) {
	ends = map[int64]int64{}
	var header, columns []string
	read := int64(0)
	for line := range strings.Lines(string(log)) {
		read += int64(len(line))
		text, isWhole := strings.CutSuffix(line, "\n")
		switch cells := strings.Split(text, ","); {
		case !isWhole:
		case read == int64(len(line)) && cells[0] == "step" && !strings.ContainsAny(text, "\r\""):
			added := slices.DeleteFunc(slices.Clone(r.Columns), func(name string) bool {
				return slices.Contains(cells, name)
			})
			header, columns = cells, slices.Concat(cells, added)
			line = strings.Join(columns, ",") + "\n"
		case len(cells) == len(header):
			row := map[string]string{}
			for i, name := range header {
				row[name] = cells[i]
			}
			r.Change(row)
			cells = cells[:0]
			for _, name := range columns {
				cells = append(cells, row[name])
			}
			line = strings.Join(cells, ",") + "\n"
		}
		restated = append(restated, line...)
		ends[read] = int64(len(restated))
	}
	return restated, ends
}

// matchLog fails unless the log starts with the rows that a checkpoint vouches for. It leaves their prefix in c.Log.
func (f *Folder) matchLog(c *checkpoint.Checkpoint) error {
	err := checkPrefix(f.file(f.log.name), c.Log)
	if err != nil && c.EarlierLog != nil && checkPrefix(f.file(f.log.name), *c.EarlierLog) == nil {
		c.Log, err = *c.EarlierLog, nil
	}
	return err
}
