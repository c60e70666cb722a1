package disk

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The Parquet library allocates whatever size a file states, so each is first checked against the file's own.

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
