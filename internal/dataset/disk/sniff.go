package disk

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Kind is a format, as a file's first bytes show it.
type Kind int

// The kinds.
const (
	Other  Kind = iota // known, and not read
	Binary             // unknown
	IDX
	NPY
	Pickle
	Records // of CIFAR-10 or CIFAR-100
	Text
	Table     // text that is mostly numbers
	Delimited // other text, whose lines have one number of cells
	Zip
	Tar
	Parquet
	Pictures // a folder with a folder of them for each class
)

// A CIFAR record is a label, or CIFAR-100's coarse and fine labels, and then three planes of 32×32.
const (
	CIFARPixels    = 3 * 32 * 32
	CIFAR10Record  = 1 + CIFARPixels
	CIFAR100Record = 2 + CIFARPixels
)

const (
	sniffSize = 16 << 10
	headSize  = 512
)

// signature recognises a format by its first bytes. The formats that are not read have advice.
type signature struct {
	starts      []string
	kind        Kind
	description string
	advice      string
}

// How to convert formats that are not read. Each completes a sentence.
const (
	SaveAsNPZ = `save it with numpy.savez("set.npz", x_train=…, y_train=…, x_test=…, y_test=…), ` +
		`the examples along the first axis`
	FromPyTorch = "load it with torch.load, and " + SaveAsNPZ
	unpackFirst = "unpack it first"
)

var signatures = []signature{
	{[]string{"\x00\x00\x08", "\x00\x00\x09", "\x00\x00\x0b", "\x00\x00\x0c", "\x00\x00\x0d", "\x00\x00\x0e"}, IDX,
		"an IDX file", ""},
	{[]string{"\x93NUMPY"}, NPY, "a NumPy array", ""},
	{[]string{"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"}, Other, "a PyTorch file", FromPyTorch},
	{[]string{"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05", "(dp0\n", "(dp1\n", "}q\x00", "}q\x01"}, Pickle,
		"a Python pickle", ""},
	{[]string{"PK\x03\x04", "PK\x05\x06"}, Zip, "a zip archive", ""},
	{[]string{"version https://git-lfs"}, Other, "a Git LFS pointer", "run `git lfs pull` to get the file itself"},
	{[]string{"PAR1"}, Parquet, "a Parquet table", ""},
	{[]string{"ARROW1", "\xff\xff\xff\xff"}, Other, "an Arrow table",
		"load it with datasets.Dataset.from_file, and save it with to_parquet"},
	{[]string{"\x89HDF"}, Other, "an HDF5 file", "open it with h5py.File, and " + SaveAsNPZ},
	{[]string{"MATLAB "}, Other, "a MATLAB file", "load it with scipy.io.loadmat, and " + SaveAsNPZ},
	{[]string{"\x89PNG", "\xff\xd8\xff"}, Other, SinglePicture,
		"put the pictures of each class in a folder of its name, outside any archive"},
	{[]string{"\xd0\xcf\x11\xe0"}, Other, "an Excel workbook", "save it as CSV"},
	{[]string{"BZh"}, Other, "compressed with bzip2", unpackFirst},
	{[]string{"\xfd7zXZ"}, Other, "compressed with xz", unpackFirst},
	{[]string{"\x28\xb5\x2f\xfd"}, Other, "compressed with zstd", unpackFirst},
	{[]string{"7z\xbc\xaf"}, Other, "a 7-Zip archive", unpackFirst},
	{[]string{"\x1f\x8b"}, Other, "gzipped twice", unpackFirst},
	{nil, Other, arff, "load it with scipy.io.arff.loadarff, and " + SaveAsNPZ},
	{nil, Other, libsvm, "load it with sklearn.datasets.load_svmlight_files, make it dense with toarray, and " +
		SaveAsNPZ},
}

// SinglePicture is the description of a PNG or JPEG file.
const SinglePicture = "a single picture"

const arff, libsvm = "an ARFF file", "a LIBSVM file"

var (
	arffLine   = regexp.MustCompile(`(?im)^@relation\s`)
	sparseLine = regexp.MustCompile(`^[-+.\d]+ \d+:[-+.\deE]+\s`)
	markup     = regexp.MustCompile(`^\s*<[!?a-zA-Z]`)
	numberLine = regexp.MustCompile(`^[-+.\deE" ]*[\d"][,;\t| ][-+.\deE",;\t| ]*$`)
)

// Advice says how to convert the file's format, or is the fallback if there is no such advice.
func (f *File) Advice(fallback string) string {
	for _, known := range signatures {
		if known.description == f.Description && known.advice != "" {
			return known.advice
		}
	}
	return fallback
}

// sniff fills in what the first bytes show. A file that cannot be read keeps its error for whoever needs it.
func (f *File) sniff() *File {
	head, err := f.peek()
	if f.gzipped = bytes.HasPrefix(head, gzipMagic); f.gzipped {
		head, err = f.peek()
	}
	f.Head = slices.Clone(head[:min(len(head), headSize)])
	if f.Kind, f.Description = f.identify(head); err != nil && (f.Kind == Other || f.Kind == Binary) {
		f.err, f.Kind, f.Description = err, Other, "unreadable"
	}
	return f
}

func (f *File) peek() ([]byte, error) {
	reader, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	head, err := ReadUpTo(reader, sniffSize, sniffSize)
	if err != nil {
		err = Damaged(err)
	}
	return head, err
}

func (f *File) identify(head []byte) (Kind, string) {
	const tarMagicAt = 257
	switch {
	case len(head) == 0:
		return Other, "empty"
	case len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")):
		return Tar, "a tar archive"
	}
	for _, known := range signatures {
		if slices.ContainsFunc(known.starts, func(start string) bool { return bytes.HasPrefix(head, []byte(start)) }) {
			return known.kind, known.description
		}
	}
	switch text, isText := asText(head); {
	case f.hasRecords(head, CIFAR10Record, 10), f.hasRecords(head, CIFAR100Record, 20):
		return Records, "a CIFAR batch"
	case isText && markup.MatchString(text):
		return Other, "an HTML or XML page"
	case isText && arffLine.MatchString(text):
		return Other, arff
	case isText && sparseLine.MatchString(text):
		return Other, libsvm
	case isText && isTable(text):
		return Table, "a table of numbers"
	case isText && isDelimited(text):
		return Delimited, "a table"
	case isText:
		return Text, fmt.Sprintf("text that starts with %.24q", text)
	}
	return Binary, fmt.Sprintf("a file that starts with %q", head[:min(len(head), 8)])
}

func (f *File) hasRecords(head []byte, size int, classes byte) bool {
	for record := range slices.Chunk(head, size) {
		if record[0] >= classes {
			return false
		}
	}
	return f.gzipped && len(head) == sniffSize || len(head) >= size && !f.gzipped && f.size%int64(size) == 0
}

// asText decodes a file's start. It is text unless it has unusual control characters.
func asText(head []byte) (text string, ok bool) {
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), string(head))
	isControl := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\r\f\x1a", r) }
	return text, !strings.ContainsFunc(text, isControl)
}

// isTable tells train.txt from train.py. A header can be longer than all that was read.
func isTable(text string) bool {
	const manyCells = 100
	numbers := 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if max(strings.Count(line, ","), strings.Count(line, ";"), strings.Count(line, "\t")) >= manyCells ||
			numberLine.MatchString(line) {
			numbers += len(line)
		}
	}
	return numbers > len(text)/3
}

// isDelimited reports whether most lines have the same number of one separator.
func isDelimited(text string) bool {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, separator := range []string{",", ";", "\t", "|", `" `} {
		counts := map[int]int{}
		for _, line := range lines {
			cells := strings.Count(line, separator)
			if counts[cells]++; cells > 0 && counts[cells] > max(1, len(lines)/2) {
				return true
			}
		}
	}
	return false
}
