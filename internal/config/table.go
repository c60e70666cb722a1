package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The decoder's time is quadratic in the number of different keys.
const (
	maxFileBytes = 1 << 20
	maxKeys      = 1000
	maxKeyBytes  = 200 // with those of the tables around it
)

// Table is a TOML file or a table in it, with the lines of its keys.
type Table struct {
	Entries map[string]any

	file  string
	path  string         // of the table, such as "/case/2"
	lines map[string]int // by path
}

// ReadTable reads a TOML file.
func ReadTable(path string) (Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return Table{}, err
	}
	defer func() { _ = file.Close() }()
	return DecodeTable(path, file)
}

// DecodeTable reads TOML in UTF-8 or, with a byte-order mark, UTF-16. Messages call it by name.
func DecodeTable(name string, from io.Reader) (Table, error) {
	t := Table{file: name}
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)),
		maxFileBytes+1))
	if err != nil {
		return t, err
	}
	if len(content) > maxFileBytes {
		return t, fmt.Errorf("%s is larger than the limit of 1 MiB for a file of settings", name)
	}
	if t.lines, err = keyLines(content); err != nil {
		return t, fmt.Errorf("%s, %w", name, err)
	}
	if err := toml.Unmarshal(content, &t.Entries); err != nil {
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decodeErr.Position()
			return t, fmt.Errorf("%s, line %d: %w", name, line, err)
		}
		return t, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

// keyLines finds the line on which each path first stands, and keeps the keys within the limits. Faults of syntax are
// left to the decoder.
func keyLines(content []byte) (map[string]int, error) {
	var parser unstable.Parser
	lines, elements, different := map[string]int{}, map[string]int{}, map[string]bool{}
	line, counted := 1, 0
	// A path has the index of its element in an array of tables, and a name does not.
	var visit func(node *unstable.Node, path, name string) (string, string, error)
	visit = func(node *unstable.Node, path, name string) (_, _ string, err error) {
		for children := node.Children(); err == nil && children.Next(); {
			child := children.Node()
			if child.Kind == unstable.Key {
				line += bytes.Count(content[counted:max(counted, int(child.Raw.Offset))], []byte("\n"))
				counted = max(counted, int(child.Raw.Offset))
				path = path + "/" + string(child.Data)
				name = name + "/" + string(child.Data)
				if lines[path], different[name] = cmp.Or(lines[path], line), true; len(different) > maxKeys ||
					len(name) > maxKeyBytes {
					err = fmt.Errorf("line %d: the key %.40q is past the limit of %d different keys, of %d bytes each",
						line, name[1:], maxKeys, maxKeyBytes)
				}
			}
		}
		for children := node.Children(); err == nil && children.Next(); {
			_, _, err = visit(children.Node(), path, name)
		}
		return path, name, err
	}
	table, tableName := "", ""
	for parser.Reset(content); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind != unstable.KeyValue {
			table, tableName = "", ""
		}
		path, name, err := visit(node, table, tableName)
		switch {
		case err != nil:
			return nil, err
		case node.Kind == unstable.Table:
			table, tableName = path, name
		case node.Kind == unstable.ArrayTable:
			table, tableName = fmt.Sprint(path, "/", elements[path]), name
			lines[table] = line
			elements[path]++
		}
	}
	return lines, nil
}

func (t Table) line(key string) int {
	path := t.path + "/" + key
	for end := len(path); end > 0; end-- {
		if line := t.lines[path[:end]]; line > 0 && (end == len(path) || path[end] == '/') {
			return line
		}
	}
	return 1
}

// Keys are in the order of the file.
func (t Table) Keys() []string {
	keys := slices.Sorted(maps.Keys(t.Entries))
	slices.SortStableFunc(keys, func(a, b string) int { return t.line(a) - t.line(b) })
	return keys
}

// Errorf is an error at a key's line.
func (t Table) Errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", t.file, t.line(key), fmt.Errorf(format, args...))
}

// Inner is the table under a key. It is empty if the key is absent.
func (t Table) Inner(key string) (Table, error) {
	entries, isTable := t.Entries[key].(map[string]any)
	if !isTable && t.Entries[key] != nil {
		return t, t.Errorf(key, "%s must be one table, headed [%[1]s]", key)
	}
	return Table{entries, t.file, t.path + "/" + key, t.lines}, nil
}

// Several is the array of tables under a key.
func (t Table) Several(key string) (tables []Table, err error) {
	notTables := t.Errorf(key, "each %s must be a table, headed [[%[1]s]]", key)
	items, isList := t.Entries[key].([]any)
	if !isList && t.Entries[key] != nil {
		return nil, notTables
	}
	for i, item := range items {
		entries, isTable := item.(map[string]any)
		if !isTable {
			return nil, notTables
		}
		tables = append(tables, Table{entries, t.file, fmt.Sprint(t.path, "/", key, "/", i), t.lines})
	}
	return tables, nil
}
