package disk

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/gzip"

	"genbound/internal/expect"
)

func TestAStreamMayExpandToTheLimitAndNoFurther(t *testing.T) {
	var mebibyte bytes.Buffer
	writer := gzip.NewWriter(&mebibyte)
	_, _ = writer.Write(make([]byte, 1<<20))
	expect.Success(t, writer.Close())
	expand := func(mebibytes int) (int64, error) {
		reader, err := InMemory("zeros.gz", bytes.Repeat(mebibyte.Bytes(), mebibytes)).Open()
		expect.Success(t, err)
		defer reader.Close()
		return io.Copy(io.Discard, reader.Limited())
	}
	read, err := expand(1024)
	expect.Success(t, err)
	expect.Equal(t, "bytes at the limit", read, 1<<30)
	read, err = expand(1025)
	if expect.Error(t, err, "expands past the limit of 1024 MiB"); read > 64<<20 {
		t.Errorf("%d MiB were passed on before the refusal", read>>20)
	}
}

func TestReadingGrowsPastTheLikelySize(t *testing.T) {
	content := bytes.Repeat([]byte("abcdefg"), 10_000)
	for _, count := range []int{0, 5, len(content), 2 * len(content)} {
		got, err := ReadUpTo(bytes.NewReader(content), count, 1)
		expect.Success(t, err)
		expect.Equal(t, "content", got, content[:min(count, len(content))])
	}
}

func TestASearchIsBounded(t *testing.T) {
	folder := fstest.MapFS{"top": {}, "a/b/deep": {}}
	files, err := List(folder, 1)
	expect.Success(t, err)
	expect.Equal(t, "files", len(files), 1)
	for i := range MaxFiles {
		folder[fmt.Sprint("a/", i)] = &fstest.MapFile{}
	}
	_, err = List(folder, 1)
	expect.Error(t, err, "more than 20000 files")
}
