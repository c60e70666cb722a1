package dataset

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"genbound/internal/dataset/disk"
)

// The header is a Python dictionary. Python 2 may write a size as 28L.
var (
	npyType  = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|(\[.*\]))`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)\b`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d{1,18}L?\s*,)*(?:\s*\d{1,18}L?)?\s*)\)`)
	digits   = regexp.MustCompile(`\d+`)
)

const maxNPYHeader = 1 << 16 // NumPy itself refuses more than 10,000 bytes

// parseNPYHeader reads the magic string, the version, the header's length and the header. The npy
// libraries for Go allocate whatever length a file states, and panic on a malformed header.
func parseNPYHeader(from io.Reader) (h header, err error) {
	var start struct {
		Magic        [6]byte
		Major, Minor uint8
	}
	if err := binary.Read(from, binary.LittleEndian, &start); err != nil {
		return h, disk.Damaged(err)
	}
	if start.Major < 1 || start.Major > 3 {
		return h, fmt.Errorf("it has version %d of the npy format, and 1 to 3 are known; save it again with numpy.save",
			start.Major)
	}
	var length [4]byte
	if _, err := io.ReadFull(from, length[:min(2*start.Major, 4)]); err != nil {
		return h, disk.Damaged(err)
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxNPYHeader {
		return h, disk.Damaged(fmt.Errorf("it promises a header of %d bytes", size))
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(from, text); err != nil {
		return h, disk.Damaged(err)
	}
	return parseNPYDictionary(string(text))
}

func parseNPYDictionary(text string) (h header, err error) {
	dtype, order := npyType.FindStringSubmatch(text), npyOrder.FindStringSubmatch(text)
	shape := npyShape.FindStringSubmatch(text)
	if dtype == nil || order == nil || shape == nil {
		return h, disk.Damaged(fmt.Errorf("its header is %.80q", strings.TrimSpace(text)))
	}
	for _, size := range digits.FindAllString(shape[1], -1) {
		dim, _ := strconv.Atoi(size)
		h.dims = append(h.dims, dim)
	}
	h.fortran = order[1] == "True"
	h.numberType, err = parseNumberType(dtype[1] + dtype[2])
	return h, err
}

// statedChannelAxis reads the string that numpy.savez(…, data_format="channels_last") adds, in UTF-32 or bytes.
func statedChannelAxis(file member) (channelAxis, error) {
	axis := channelAxisIn(strings.ReplaceAll(string(file.Head), "\x00", ""))
	if axis == unstated {
		return axis, fmt.Errorf("%s: it must be the string channels_first or channels_last", file.Name)
	}
	return axis, nil
}
