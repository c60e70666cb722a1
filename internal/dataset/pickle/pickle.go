// Package pickle reads dictionaries of NumPy arrays and lists from Python's pickles, protocols 0 to 5.
//
// It executes nothing: a call in a pickle is only written down. Strings are slices of the input, so a
// false length costs no memory, which the general-purpose readers do not ensure.
package pickle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// The values that a pickle is read into, with nil and int64, which also stands for a bool.
type (
	text     []byte // Python's bytes, or its str in UTF-8
	global   string // the name of a function or class, without its module
	opaque   struct{}
	sequence struct{ items []any }
	call     struct {
		callee    global
		arguments []any
		state     any
	}
)

// Dict is a Python dictionary.
type Dict struct{ pairs []any }

// ErrForeign marks a pickle that is whole, but holds something else than a dictionary of arrays.
var ErrForeign = errors.New("it is not a dictionary of NumPy arrays and lists")

// knownGlobals are all that NumPy's arrays and scalars need. NumPy 2 moved numpy.core to numpy._core.
var knownGlobals = []string{
	"numpy.ndarray", "numpy.dtype", "_codecs.encode", "__builtin__.bytes", "builtins.bytes", // the last two for b""
	"numpy.core.multiarray._reconstruct", "numpy.core.multiarray.scalar", "numpy.core.numeric._frombuffer",
	"numpy._core.multiarray._reconstruct", "numpy._core.multiarray.scalar", "numpy._core.numeric._frombuffer",
}

// maxValues bounds the memory that the opcodes can take. A CIFAR-10 batch has about 30,000.
const maxValues = 1 << 22

// machine keeps its first error, after which every operation gives zeros.
type machine struct {
	rest  []byte
	stack []any
	marks []int
	memo  map[uint64]any
	err   error
}

// Parse reads a pickle of a dictionary, which refers to content from then on.
func Parse(content []byte) (*Dict, error) {
	m := &machine{rest: content, memo: map[uint64]any{}}
	for count := 0; m.err == nil; count++ {
		opcode := byte(m.unsigned(1))
		if opcode == '.' {
			break
		}
		m.step(opcode)
		if count > maxValues {
			m.fail("%w of under %d values", ErrForeign, maxValues)
		}
	}
	dict, ok := m.pop().(*Dict)
	switch {
	case m.err != nil:
		return nil, m.err
	case !ok:
		return nil, ErrForeign
	case len(m.rest) > 0:
		return nil, errors.New("it goes on past the end of the pickle")
	}
	return dict, nil
}

// step follows Python's pickletools, whose names the comments give.
func (m *machine) step(opcode byte) {
	if value, ok := m.literal(opcode); ok {
		m.push(value)
		return
	}
	switch opcode {
	case 0x80: // PROTO
		m.take(1)
	case 0x95: // FRAME
		m.take(8)
	case 0x98: // READONLY_BUFFER
	case '(': // MARK
		m.marks = append(m.marks, len(m.stack))

	case 'p', 'q', 'r', 0x94: // PUT, BINPUT, LONG_BINPUT, MEMOIZE
		key := uint64(len(m.memo))
		if opcode != 0x94 {
			key = m.memoKey(opcode == 'p', opcode == 'q')
		}
		m.memo[key] = m.top()
	case 'g', 'h', 'j': // GET, BINGET, LONG_BINGET
		value, ok := m.memo[m.memoKey(opcode == 'g', opcode == 'h')]
		m.push(value)
		if !ok {
			m.fail("it refers to a value that it never stored")
		}

	case ']', ')': // EMPTY_LIST, EMPTY_TUPLE
		m.push(&sequence{})
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		m.push(&sequence{m.popMany(int(opcode - 0x84))})
	case 'l', 't': // LIST, TUPLE
		m.push(&sequence{m.popToMark()})
	case 'a': // APPEND
		m.extendList(m.popMany(1))
	case 'e': // APPENDS
		m.extendList(m.popToMark())
	case '}': // EMPTY_DICT
		m.push(&Dict{})
	case 'd': // DICT
		pairs := m.popToMark()
		m.push(&Dict{})
		m.extendDict(pairs)
	case 's': // SETITEM
		m.extendDict(m.popMany(2))
	case 'u': // SETITEMS
		m.extendDict(m.popToMark())

	case 'c': // GLOBAL
		module := m.line()
		m.pushGlobal(module, m.line())
	case 0x93: // STACK_GLOBAL
		name := popAs[text](m)
		m.pushGlobal(popAs[text](m), name)
	case 'R': // REDUCE
		arguments := popAs[*sequence](m)
		if callee := popAs[global](m); m.err == nil {
			m.push(&call{callee: callee, arguments: arguments.items})
		}
	case 'b': // BUILD
		state := m.pop()
		if object := popAs[*call](m); m.err == nil {
			object.state = state
			m.push(object)
		}
	default:
		m.fail("it has the unknown opcode %#02x", opcode)
	}
}

func (m *machine) pushGlobal(module, name []byte) {
	full := fmt.Sprintf("%.80s.%.80s", module, name)
	if !slices.Contains(knownGlobals, full) {
		m.fail("%w: it asks for %q, which is never run", ErrForeign, full)
		return
	}
	m.push(global(name))
}

func (m *machine) extendList(items []any) {
	if list := popAs[*sequence](m); m.err == nil {
		list.items = append(list.items, items...)
		m.push(list)
	}
}

func (m *machine) extendDict(pairs []any) {
	if len(pairs)%2 != 0 {
		m.fail("it has a key without a value")
	}
	if dict := popAs[*Dict](m); m.err == nil {
		dict.pairs = append(dict.pairs, pairs...)
		m.push(dict)
	}
}

func (m *machine) fail(format string, args ...any) {
	if m.err == nil {
		m.err = fmt.Errorf(format, args...)
	}
}

func (m *machine) push(value any) { m.stack = append(m.stack, value) }

func (m *machine) top() any {
	if len(m.stack) == 0 {
		m.fail("it uses a value that is not there")
		return nil
	}
	return m.stack[len(m.stack)-1]
}

func (m *machine) pop() any {
	value := m.top()
	m.stack = m.stack[:max(len(m.stack)-1, 0)]
	return value
}

func popAs[T any](m *machine) T {
	value, ok := m.pop().(T)
	if !ok {
		m.fail("it has a value of the wrong type")
	}
	return value
}

func (m *machine) popMany(count int) []any {
	if count < 0 || count > len(m.stack) {
		m.fail("it uses a value that is not there")
		return nil
	}
	items := slices.Clone(m.stack[len(m.stack)-count:])
	m.stack = m.stack[:len(m.stack)-count]
	return items
}

func (m *machine) popToMark() []any {
	if len(m.marks) == 0 {
		m.fail("it closes a sequence that it never opened")
		return nil
	}
	mark := m.marks[len(m.marks)-1]
	m.marks = m.marks[:len(m.marks)-1]
	return m.popMany(len(m.stack) - mark)
}

func (m *machine) memoKey(decimal, short bool) uint64 {
	switch {
	case decimal:
		return uint64(m.decimal())
	case short:
		return m.unsigned(1)
	}
	return m.unsigned(4)
}

func (m *machine) take(count uint64) []byte {
	if count > uint64(len(m.rest)) {
		m.fail("it promises %d more bytes, more than the file can hold", count)
		return nil
	}
	taken := m.rest[:count]
	m.rest = m.rest[count:]
	return taken
}

func (m *machine) unsigned(size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], m.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (m *machine) line() []byte {
	line, rest, whole := bytes.Cut(m.rest, []byte("\n"))
	m.rest = rest
	if !whole {
		m.fail("it ends within a line")
	}
	return line
}

func (m *machine) decimal() int64 {
	digits := bytes.TrimSuffix(m.line(), []byte("L"))
	value, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		m.fail("%.24q is no 64-bit integer", digits)
	}
	return value
}
