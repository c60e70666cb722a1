package pickle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Array is a NumPy array. Nothing ensures that Data has the size that the rest implies.
type Array struct {
	Type    string // as in an npy header, such as "|u1" or "<i8"
	Shape   []int
	Fortran bool
	Data    []byte
}

const (
	anyLength   = math.MaxInt / 4
	shortLength = 16 // of a type's name, a scalar or a shape
)

var errNotNumbers = errors.New("is neither a NumPy array of numbers nor a list of integers")

// Has says whether the dictionary has a key, as bytes or as a string.
func (d *Dict) Has(key string) bool { return d.get(key) != nil }

func (d *Dict) get(key string) (value any) {
	for i := 0; i < len(d.pairs); i += 2 {
		if name, ok := bytesOf(d.pairs[i], len(key)); ok && string(name) == key {
			value = d.pairs[i+1]
		}
	}
	return value
}

// Array gives the value of a key, which is a NumPy array or a list of integers.
func (d *Dict) Array(key string) (Array, error) {
	read := arrayOf
	if _, isList := d.get(key).(*sequence); isList {
		read = listOf
	}
	array, ok := read(d.get(key))
	if !ok {
		return Array{}, fmt.Errorf("its %q %w", key, errNotNumbers)
	}
	return array, nil
}

// bytesOf gives a string of at most the given length. Below protocol 3, Python 3 writes bytes as a
// call that encodes a string in Latin-1.
func bytesOf(value any, longest int) ([]byte, bool) {
	arguments := argumentsOf(value, "encode", 2)
	if arguments == nil {
		plain, ok := value.(text)
		empty, isCall := value.(*call)
		return plain, ok && len(plain) <= longest || isCall && empty.callee == "bytes" && len(empty.arguments) == 0
	}
	wide, ok := arguments[0].(text)
	if codec, _ := arguments[1].(text); !ok || string(codec) != "latin1" || len(wide) > 2*longest {
		return nil, false
	}
	plain := make([]byte, 0, len(wide))
	for _, char := range string(wide) {
		if char > math.MaxUint8 {
			return nil, false
		}
		plain = append(plain, byte(char))
	}
	return plain, true
}

// argumentsOf is nil unless the value is a call of the callee with that many arguments.
func argumentsOf(value any, callee global, count int) []any {
	if c, ok := value.(*call); ok && c.callee == callee && len(c.arguments) == count {
		return c.arguments
	}
	return nil
}

func itemsOf(value any) []any {
	if s, ok := value.(*sequence); ok {
		return s.items
	}
	return nil
}

// typeOf reads dtype(name, align, copy), whose state is (version, byte order, …).
func typeOf(value any) (string, bool) {
	arguments := argumentsOf(value, "dtype", 3)
	if arguments == nil || len(itemsOf(value.(*call).state)) < 2 {
		return "", false
	}
	name, hasName := bytesOf(arguments[0], shortLength)
	order, hasOrder := bytesOf(itemsOf(value.(*call).state)[1], 1)
	return string(order) + string(name), hasName && hasOrder
}

// arrayOf reads protocol 5's _frombuffer(data, type, shape, order), or _reconstruct with the state
// (version, shape, type, is Fortran, data).
func arrayOf(value any) (array Array, ok bool) {
	var data, dtype, shape any
	if arguments := argumentsOf(value, "_frombuffer", 4); arguments != nil {
		order, _ := bytesOf(arguments[3], 1)
		if string(order) != "C" && string(order) != "F" {
			return array, false
		}
		data, dtype, shape, array.Fortran = arguments[0], arguments[1], arguments[2], string(order) == "F"
	} else if argumentsOf(value, "_reconstruct", 3) != nil && len(itemsOf(value.(*call).state)) == 5 {
		state := itemsOf(value.(*call).state)
		shape, dtype, array.Fortran, data = state[1], state[2], state[3] == int64(1), state[4]
	}
	for _, item := range itemsOf(shape) {
		size, ok := item.(int64)
		if !ok || size < 0 || len(array.Shape) == shortLength {
			return array, false
		}
		array.Shape = append(array.Shape, int(size))
	}
	if array.Type, ok = typeOf(dtype); ok {
		array.Data, ok = bytesOf(data, anyLength)
	}
	return array, ok
}

// listOf reads a list of Python's integers, or of NumPy's scalars of one type.
func listOf(value any) (Array, bool) {
	array := Array{Type: "<i8", Shape: []int{len(itemsOf(value))}}
	for i, item := range itemsOf(value) {
		dtype, data, ok := scalarOf(item)
		if !ok || i > 0 && dtype != array.Type {
			return array, false
		}
		array.Type, array.Data = dtype, append(array.Data, data...)
	}
	return array, true
}

func scalarOf(value any) (dtype string, data []byte, ok bool) {
	if whole, ok := value.(int64); ok {
		return "<i8", binary.LittleEndian.AppendUint64(nil, uint64(whole)), true
	}
	if arguments := argumentsOf(value, "scalar", 2); arguments != nil {
		if dtype, ok = typeOf(arguments[0]); ok {
			data, ok = bytesOf(arguments[1], shortLength)
		}
	}
	return dtype, data, ok
}
