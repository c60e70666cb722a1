package store

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// ReplaceFile writes a file whole or not at all. A run's own files go through its [Folder], which also checks its
// lease.
func ReplaceFile(path string, content []byte) error {
	return renameio.WriteFile(path, content, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}
