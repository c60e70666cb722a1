package onnx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	pb "github.com/advancedclimatesystems/gonnx/onnx"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"genbound/internal/hostmem"
)

const (
	maxFileBytes = 1 << 30
	maxFields    = 1 << 20 // but for packed numbers. A field of 2 bytes can unpack into 200
	maxNesting   = 32
	maxValues    = 1 << 30 // of all constants together
	// Constants that are worked out may have so many values, and so many more for each that the file holds.
	freeValues, valuesPerStored = 1 << 22, 8
)

var errDamaged = errors.New("it is cut off, damaged or not an ONNX model; export it with torch.onnx.export")

func readFile(path string) (*pb.ModelProto, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if limit := min(maxFileBytes, hostmem.Limit()/4); !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("it is not a file of at most %d MiB; larger weights go in an external data file",
			limit>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(content)
}

func parse(content []byte) (*pb.ModelProto, error) {
	model, fields := &pb.ModelProto{}, 0
	if err := countFields(content, model.ProtoReflect().Descriptor(), 0, &fields); err != nil {
		return nil, err
	}
	if proto.Unmarshal(content, model) != nil || len(model.GetGraph().GetNode()) == 0 {
		return nil, errDamaged
	}
	return model, nil
}

// countFields refuses a message that would take far more memory than its bytes do.
func countFields(content []byte, kind protoreflect.MessageDescriptor, depth int, count *int) error {
	for len(content) > 0 {
		number, wireType, size := protowire.ConsumeField(content)
		if size < 0 || depth > maxNesting {
			return errDamaged
		}
		if *count++; *count > maxFields {
			return fmt.Errorf("its graph has more than the limit of %d fields", maxFields)
		}
		if field := kind.Fields().ByNumber(number); field != nil && wireType == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(content[protowire.SizeTag(number):size])
			if field.Message() != nil {
				if err := countFields(inner, field.Message(), depth+1, count); err != nil {
					return err
				}
			} else if field.IsList() && field.Kind() != protoreflect.FloatKind &&
				field.Kind() != protoreflect.DoubleKind {
				*count += len(inner) / 64 // a packed byte can unpack into 8
			}
		}
		content = content[size:]
	}
	return nil
}

// metadata looks a key up in a message's metadata_props, which has the given field number. The schema that we link
// is older than those fields.
func metadata(message proto.Message, field protowire.Number, key string) string {
	for rest := message.ProtoReflect().GetUnknown(); len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			break
		}
		inner, _ := protowire.ConsumeBytes(rest[protowire.SizeTag(number):size])
		if entry := new(pb.StringStringEntryProto); number == field && proto.Unmarshal(inner, entry) == nil &&
			entry.Key == key {
			return entry.Value
		}
		rest = rest[size:]
	}
	return ""
}

// decode reads a tensor. Whole numbers are only ever sizes and axes, so float32 holds them too.
func (r *reader) decode(t *pb.TensorProto) (*constant, error) {
	c := &constant{name: t.GetName(), isWhole: !isReal(int(t.GetDataType()))}
	for _, dim := range t.GetDims() {
		c.dims = append(c.dims, int(dim))
	}
	count, err := r.claim(c.dims, maxValues)
	if err != nil {
		return nil, err
	}
	defer func() { r.held += len(c.values) }()
	switch pb.TensorProto_DataType(t.GetDataType()) {
	case pb.TensorProto_FLOAT:
		c.values, err = numbers(r.folder, t, count, t.FloatData)
	case pb.TensorProto_DOUBLE:
		c.values, err = numbers(r.folder, t, count, t.DoubleData)
	case pb.TensorProto_INT32:
		c.values, err = numbers(r.folder, t, count, t.Int32Data)
	case pb.TensorProto_INT64:
		c.values, err = numbers(r.folder, t, count, t.Int64Data)
	case pb.TensorProto_BOOL:
		var listed []uint8
		for _, value := range t.Int32Data {
			listed = append(listed, uint8(value))
		}
		c.values, err = numbers(r.folder, t, count, listed)
	default:
		err = fmt.Errorf("it is of type %v; export the model in float32", pb.TensorProto_DataType(t.GetDataType()))
	}
	if err != nil {
		return nil, fmt.Errorf("tensor %.80q: %w", t.GetName(), err)
	}
	return c, nil
}

// claim counts a constant against a limit, before it is allocated.
func (r *reader) claim(dims []int, limit int) (count int, err error) {
	size := 1.0
	for _, dim := range dims {
		if size *= float64(dim); dim < 0 || dim > maxValues || len(dims) > maxRank {
			return 0, errDamaged
		}
	}
	if limit := min(maxValues, int64(limit), hostmem.Limit()/16); r.claimed+size > float64(limit) {
		return 0, fmt.Errorf("its constants have more than the limit of %d values", limit)
	}
	r.claimed += size
	return int(size), nil
}

func numbers[T float32 | float64 | int32 | int64 | uint8](folder string, t *pb.TensorProto, count int,
	listed []T) (values []float32, err error) {
	raw, size := t.RawData, count*binary.Size(T(0))
	if t.DataLocation == pb.TensorProto_EXTERNAL {
		if raw, err = readExternal(folder, t.ExternalData, size); err != nil {
			return nil, err
		}
	}
	if len(raw) == size {
		listed = make([]T, count)
		_, err = binary.Decode(raw, binary.LittleEndian, listed)
	}
	if len(listed) != count {
		return nil, fmt.Errorf("its data does not have the %d values of its shape", count)
	}
	values = make([]float32, count)
	for i, value := range listed {
		values[i] = float32(value)
	}
	return values, err
}

// readExternal reads from a file in the model's own folder. No path or link can lead out of that.
func readExternal(folder string, entries []*pb.StringStringEntryProto, size int) ([]byte, error) {
	where := map[string]string{"offset": "0", "length": strconv.Itoa(size)}
	for _, entry := range entries {
		where[entry.Key] = entry.Value
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Stat(where["location"])
	if err != nil {
		return nil, fmt.Errorf("its data file %.80q must lie inside the model's folder: %w", where["location"],
			errors.Unwrap(err))
	}
	offset, err := strconv.ParseInt(where["offset"], 10, 64)
	if err != nil || offset < 0 || where["length"] != strconv.Itoa(size) || !info.Mode().IsRegular() ||
		offset > info.Size()-int64(size) {
		return nil, fmt.Errorf("its data file %q is cut off, or belongs to another export", where["location"])
	}
	file, err := root.Open(where["location"])
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(file, offset, int64(size)), content)
	return content, err
}
