package store

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// LastLogged is the step or epoch of the last whole row in the log of a run that counts in that unit.
func LastLogged(path, unit string) int64 {
	tail, _, _ := readTail(filepath.Join(path, logFile(unit)))
	rows := bytes.Split(tail, []byte("\n"))
	cell, _, _ := bytes.Cut(rows[max(0, len(rows)-2)], []byte(","))
	step, _ := strconv.ParseInt(string(cell), 10, 64)
	return step
}

// WholeRows leaves out a last row of the run's log that it has half written, being under way or killed.
func (s *Summary) WholeRows(log *os.File) io.Reader {
	tail, start, err := readTail(log.Name())
	isUTF16 := bytes.IndexByte(tail, 0) >= 0 // which is a spreadsheet's doing
	if _, ended := s.LastStep(); ended || err != nil || isUTF16 {
		return log
	}
	return io.LimitReader(log, start+int64(bytes.LastIndexByte(tail, '\n'))+1)
}

func endsInNewline(path string) bool {
	tail, _, err := readTail(path)
	return err != nil || strings.HasSuffix(string(tail), "\n")
}

// readTail returns enough of a log's end to hold its last rows, and where that starts.
func readTail(path string) (tail []byte, start int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	tail = make([]byte, min(info.Size(), 1<<16))
	start = info.Size() - int64(len(tail))
	_, err = file.ReadAt(tail, start)
	return tail, start, err
}
