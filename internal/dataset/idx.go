package dataset

import (
	"encoding/binary"
	"fmt"
	"io"

	"genbound/internal/dataset/disk"
)

var idxTypes = map[byte]numberType{
	0x08: {'u', 1, true}, 0x09: {'i', 1, true}, 0x0b: {'i', 2, true}, 0x0c: {'i', 4, true},
	0x0d: {'f', 4, true}, 0x0e: {'f', 8, true},
}

const idxRankAt = 3

// parseIDXHeader reads 0, 0, the type, the rank and the big-endian sizes.
func parseIDXHeader(from io.Reader) (h header, err error) {
	var start [4]byte
	if _, err := io.ReadFull(from, start[:]); err != nil {
		return h, disk.Damaged(err)
	}
	var known bool
	if h.numberType, known = idxTypes[start[2]]; !known || start[0] != 0 || start[1] != 0 {
		return h, disk.Damaged(fmt.Errorf("it starts with %q", start))
	}
	dims := make([]uint32, start[idxRankAt])
	if err := binary.Read(from, binary.BigEndian, dims); err != nil {
		return h, disk.Damaged(err)
	}
	for _, dim := range dims {
		h.dims = append(h.dims, int(dim))
	}
	return h, nil
}
