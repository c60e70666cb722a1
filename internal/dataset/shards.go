package dataset

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Which Parquet files are parts of one split.

var (
	// As Hugging Face names them: train-00001-of-00004.parquet, perhaps with a hash.
	countedShard = regexp.MustCompile(`^(.*)-(\d+)-of-(\d+)(?:-[0-9a-f]+)?(?:\.|$)`)
	// As Spark, Dask and Arrow name them, or with a number at the end: part-00001-….parquet, train_1.parquet.
	numberedShard = regexp.MustCompile(`^(part)[-.](\d+)[-.]|` +
		`^((?:.*[-_.])?(?:train|test|val(?:id|idation)?)[-_.]?|)(\d+)\.parquet$`)
)

// shard splits a file's name into what its split's shards have in common, and its number among them, or -1.
func (m member) shard() (common string, number int) {
	if match := countedShard.FindStringSubmatch(m.base()); match != nil {
		number, _ = strconv.Atoi(match[2])
		return match[1], number
	}
	if match := numberedShard.FindStringSubmatch(m.base()); match != nil {
		number, _ = strconv.Atoi(match[2] + match[4])
		return match[3], number
	}
	return m.base()[:len(m.base())-len(formEnding(m.base()))], -1
}

// isPartition reports whether a file lies in a folder such as year=2024, whose name has a column that the file lacks.
func (m member) isPartition() bool {
	return m.form == parquetForm && strings.Contains(path.Dir(m.Name), "=")
}

// orderShards checks that the files are all the shards of one split, each once, and sorts them by their numbers.
func (r Reading) orderShards(files []member) ([]member, error) {
	if r.inputsOf != nil && len(files) == 1 {
		return files, nil
	}
	for _, m := range files {
		if match := countedShard.FindStringSubmatch(m.base()); match != nil &&
			labelOfText(match[3]) != fmt.Sprint(len(files)) {
			return nil, fmt.Errorf("%s is a shard, and there are %d: %s; give the folder with all of one set",
				m.Name, len(files), listed(namesOf(files)))
		}
	}
	if r.Lenient || len(files) == 1 {
		return files, nil
	}
	numberOf := func(m member) int { _, number := m.shard(); return number }
	files = slices.SortedStableFunc(slices.Values(files), func(a, b member) int {
		return cmp.Compare(numberOf(a), numberOf(b))
	})
	for i, m := range files {
		if first := numberOf(files[0]); first < 0 || first > 1 || numberOf(m) != first+i {
			return nil, fmt.Errorf("%s are not the shards of one split, which are numbered without a gap from 0 or 1; "+
				"move away those that are not meant, or name them as train-00000-of-00002.parquet is",
				listed(namesOf(files)))
		}
	}
	return files, nil
}
