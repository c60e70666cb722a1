package disk

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// eachInTable reads Hugging Face's layout: a column of pictures, whose field bytes has their files, and one of labels.
func (f *File) eachInTable(labelNames []string, use func([]Picture, int) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library indexes by what the file says
			err = Damaged(fmt.Errorf("%.100v", cause))
		}
	}()
	if f.Kind != Parquet {
		return f.Unusable("a Parquet table", FetchAgain)
	}
	reader, err := f.Open()
	if err != nil {
		return err
	}
	defer reader.Close()
	content, err := reader.section()
	if err != nil {
		return err
	}
	table, err := openTable(content)
	if err != nil {
		return Damaged(fmt.Errorf("%.200w", err))
	}
	columns, label := table.Schema().Columns(), -1
	picture := slices.IndexFunc(columns, func(path []string) bool { return len(path) == 2 && path[1] == "bytes" })
	for _, name := range slices.Backward(labelNames) {
		name = cmp.Or(map[string]string{"first": columns[0][0], "last": columns[len(columns)-1][0]}[name], name)
		if leaf, ok := table.Schema().Lookup(name); ok {
			label = leaf.ColumnIndex
		}
	}
	switch {
	case picture < 0:
		return errors.New("it is a Parquet table without a column of pictures; load it with pandas.read_parquet, and " +
			SaveAsNPZ)
	case label < 0:
		return fmt.Errorf("none of its columns, %.200s, is called %s; name the labels' with --label-column",
			fmt.Sprintf("%q", columns), labelNames[0])
	}
	done := 0
	for i, group := range table.RowGroups() {
		var labels []string
		each := func(column int, use func([]parquet.Value) error) error {
			if err := checkPages(content, &table.Metadata().RowGroups[i].Columns[column].MetaData); err != nil {
				return Damaged(err)
			}
			return eachValue(group.ColumnChunks()[column], group.NumRows(), use)
		}
		err := each(label, func(values []parquet.Value) error {
			for _, value := range values {
				labels = append(labels, value.String())
			}
			return nil
		})
		if err == nil {
			err = each(picture, func(values []parquet.Value) error {
				var some []Picture
				for _, value := range values {
					some = append(some, Picture{fmt.Sprint("row ", done), labels[0], value.ByteArray()})
					labels, done = labels[1:], done+1
				}
				return use(some, int(min(table.NumRows(), content.Size())))
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachValue passes on a column's values, which are valid until use returns.
func eachValue(column parquet.ColumnChunk, rows int64, use func([]parquet.Value) error) error {
	reader, values := parquet.NewColumnChunkValueReader(column), make([]parquet.Value, picturesAtOnce)
	defer func() { _ = reader.Close() }()
	for rows > 0 {
		count, err := reader.ReadValues(values[:min(rows, picturesAtOnce)])
		if count == 0 {
			return Damaged(cmp.Or(err, io.ErrUnexpectedEOF))
		}
		if slices.ContainsFunc(values[:count], parquet.Value.IsNull) {
			return errors.New("some of its rows lack a label, or have a path in place of a picture; drop those rows")
		}
		if err := use(values[:count]); err != nil {
			return err
		}
		rows -= int64(count)
	}
	return nil
}

// The library allocates whatever size a file states, so each is first checked against the file's own.

func openTable(content *io.SectionReader) (*parquet.File, error) {
	var length uint32
	err := binary.Read(io.NewSectionReader(content, content.Size()-8, 4), binary.LittleEndian, &length)
	if err == nil {
		_, err = decodeThrift(content, content.Size()-8-int64(length), &struct{}{})
	}
	if err != nil {
		return nil, err
	}
	return parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// decodeThrift returns where the message ends. The fields that `into` lacks are walked over, which allocates nothing.
func decodeThrift(content *io.SectionReader, start int64, into any) (end int64, err error) {
	const mostBytes = 32 << 20
	limited := io.NewSectionReader(content, start, mostBytes)
	buffered := bufio.NewReader(limited)
	err = thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(into)
	read, _ := limited.Seek(0, io.SeekCurrent)
	return start + read - int64(buffered.Buffered()), err
}

func checkPages(content *io.SectionReader, column *format.ColumnMetaData) error {
	const freeBytes = 8 << 20 // which a page of few bytes may expand to
	at := cmp.Or(column.DictionaryPageOffset, column.DataPageOffset)
	for end := at + column.TotalCompressedSize; at < end; {
		var page format.PageHeader
		body, err := decodeThrift(content, at, &struct{}{})
		if err == nil {
			_, err = decodeThrift(content, at, &page)
		}
		if err != nil {
			return err
		}
		stored, claimed := int64(page.CompressedPageSize), claimedSize(content, &page, body, column.Codec)
		at = body + stored
		if stored < 0 || at > content.Size() || claimed > uint64(max(freeBytes, maxExpansion*stored)) {
			return fmt.Errorf("a page of %d bytes promises %d, more than the file can hold", stored, claimed)
		}
	}
	return nil
}

// claimedSize is about the most bytes that a page's header or its compressed body, which starts at body, asks for.
func claimedSize(content *io.SectionReader, page *format.PageHeader, body int64, codec format.CompressionCodec) uint64 {
	v2, start := page.DataPageHeaderV2.V, make([]byte, zstd.HeaderMaxSize)
	_, _ = content.ReadAt(start, body+int64(v2.DefinitionLevelsByteLength)+int64(v2.RepetitionLevelsByteLength))
	values := page.DataPageHeader.V.NumValues | page.DictionaryPageHeader.V.NumValues | v2.NumValues
	claimed := uint64(page.UncompressedPageSize) | 4*uint64(values) // a negative size becomes a huge one
	if length, _ := binary.Uvarint(start); codec == format.Snappy && (!v2.IsCompressed.Valid || v2.IsCompressed.V) {
		return max(claimed, length)
	}
	if frame := new(zstd.Header); codec == format.Zstd && frame.Decode(start) == nil {
		return max(claimed, frame.FrameContentSize)
	}
	return claimed
}
