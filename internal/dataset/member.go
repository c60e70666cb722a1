package dataset

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
)

// member is a file that may belong to a set. Its content gives its form. Only its name can say
// whether it is for training or testing, and what it was meant to be if it is damaged.
type member struct {
	*disk.File
	form form
	slot
	stem  string // the part of its name that tells sets in one folder apart
	usual bool   // it has the name that its form's own files have

	isValidation bool // by its name, even if it has the role of the test set
}

var (
	idxName   = regexp.MustCompile(`^(.*)(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.]ubyte$`)
	npyName   = regexp.MustCompile(`^([xy][-_]?(train|test)|(train|test)[-_]?[xy])\.npy$`)
	cifarName = regexp.MustCompile(`^(data_batch_\d+|test_batch)(\.bin)?$`)

	roleWord   = regexp.MustCompile(`(?:^|[^a-z])(train(?:ing)?|data_batch|test(?:ing)?|t10k)(?:[^a-z]|$)`)
	roleWithin = regexp.MustCompile(`(train(?:ing)?|test(?:ing)?)`)
	imagesWord = regexp.MustCompile(`^(x|data|features|inputs?)$|im(a?ge?s?)`)
	labelsWord = regexp.MustCompile(`^(y|targets?|class(es)?)$|label`)
	prefixed   = regexp.MustCompile(`^(.*[\pL\d])[-_. ]+([xy])[-_. ]*$`) // as mnist_x_
	notAWord   = regexp.MustCompile(`[^\pL\d]+`)

	formOfKind = map[disk.Kind]form{
		disk.IDX: idxForm, disk.NPY: npyForm, disk.Records: recordsForm, disk.Pickle: pickleForm,
		disk.Table: csvForm, disk.Zip: archiveForm, disk.Tar: archiveForm, disk.Parquet: parquetForm,
		disk.Pictures: picturesForm,
	}
	formOfEnding = map[string]form{
		".npy": npyForm, ".parquet": parquetForm, ".csv": csvForm, ".tsv": csvForm, ".npz": archiveForm,
		".zip": archiveForm, ".tar": archiveForm, ".tgz": archiveForm,
	}
)

func (m member) base() string { return plainBase(m.Name) }

func (m member) folder() string {
	if m.form == parquetForm && m.role != "" && !roleWithin.MatchString(m.base()) &&
		(!m.isValidation || !validationWord.MatchString(m.base())) {
		return path.Dir(path.Dir(m.Name))
	}
	return setFolder(m.Name)
}

// batchName is the same for the copies of one batch.
func (m member) batchName() string { return strings.TrimSuffix(m.base(), ".bin") }

func plainBase(name string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(name)), ".gz")
}

func letters(name string) string { return notAWord.ReplaceAllString(name, "") }

// setFolder is the folder of a file's set. Unpacking often puts each file inside a folder of the same name.
func setFolder(name string) string {
	folder, base := path.Dir(name), plainBase(name)
	outer := letters(plainBase(folder))
	if outer != "" && (outer == letters(base) || outer == letters(strings.TrimSuffix(base, formEnding(base)))) {
		return path.Dir(folder)
	}
	return folder
}

func classify(file *disk.File) member {
	m := member{File: file, form: formOfKind[file.Kind]}
	name := m.base()
	if match := idxName.FindStringSubmatch(name); match != nil {
		m.form, m.slot, m.stem, m.usual = idxForm, slot{roleNamed(match[2]), match[3]}, match[1], true
		return m
	}
	match := cifarName.FindStringSubmatch(name)
	switch {
	case match != nil && m.form != pickleForm && match[2] != "": // a record can start like anything
		m.form = recordsForm
	case match != nil && m.form != recordsForm:
		m.form = pickleForm
	case m.form == noForm:
		m.form = formOfEnding[path.Ext(name)]
	}
	m.usual = match != nil || npyName.MatchString(name)

	before, after := m.findRole(strings.TrimSuffix(name, formEnding(name)))
	switch m.part = examplesPart; {
	case m.form == csvForm || m.form == picturesForm:
		m.stem = letters(before + after)
	case m.form == parquetForm && m.role == "": // as in train/0000.parquet
		m.findRole(path.Base(path.Dir(m.Name)))
	case m.form == npyForm && name == axisPart+".npy":
		m.part = axisPart
	case m.form.isArrays():
		if m.part = m.arrayPart(letters(before + after)); m.part == "" {
			if match := prefixed.FindStringSubmatch(before + after); match != nil {
				m.stem, m.part = match[1], m.arrayPart(match[2])
			}
		}
	default:
		m.stem = before
	}
	return m
}

// formEnding is the ending of a name, unless that is the word with its role, as in mnist.train.
func formEnding(name string) string {
	if ending := path.Ext(name); !roleWithin.MatchString(ending) {
		return ending
	}
	return ""
}

// findRole prefers a whole word, since "latest" has "test" in it. A name with both roles has none.
func (m *member) findRole(name string) (before, after string) {
	for _, pattern := range []*regexp.Regexp{roleWord, roleWithin} {
		if at := pattern.FindStringSubmatchIndex(name); at != nil {
			before, after, m.role = name[:at[2]], name[at[3]:], roleNamed(name[at[2]:at[3]])
			if other := pattern.FindStringSubmatch(after); other != nil && roleNamed(other[1]) != m.role {
				m.role = ""
			}
			return before, after
		}
	}
	return name, ""
}

func roleNamed(word string) string {
	if strings.HasPrefix(word, "test") || word == "t10k" {
		return testRole
	}
	return trainRole
}

// arrayPart tells images from labels by the rest of the name, or else by an IDX file's rank.
func (m member) arrayPart(rest string) string {
	switch {
	case labelsWord.MatchString(rest):
		return labelsPart
	case imagesWord.MatchString(rest):
		return imagesPart
	case m.Kind != disk.IDX || len(m.Head) <= idxRankAt:
		return ""
	case m.Head[idxRankAt] == 1:
		return labelsPart
	}
	return imagesPart
}

// tableEndings are those of text that is taken for a table if its lines look like one.
var tableEndings = []string{"", ".txt", ".data", ".dat", ".tab", ".psv"}

// classify adds what a reading that is not lenient knows: tables of text, validation splits, and shards.
func (r Reading) classify(file *disk.File) member {
	m := classify(file)
	if r.Lenient {
		return m
	}
	name := strings.TrimSuffix(m.base(), formEnding(m.base()))
	if m.form == noForm && m.Kind == disk.Delimited && slices.Contains(tableEndings, formEnding(m.base())) {
		m.form = csvForm
	}
	if m.form != csvForm && m.form != parquetForm && m.form != picturesForm {
		return m
	}
	if m.form == parquetForm {
		name, _ = m.shard()
	}
	before, after := new(member).findRole(name)
	if at := validationWord.FindStringSubmatchIndex(name); at != nil && m.role == "" && after == "" && before == name {
		before, after, m.role, m.isValidation = name[:at[2]], name[at[3]:], validationRole, true
	} else if m.form == parquetForm && m.role == "" && roleOfFolder(path.Base(path.Dir(m.Name))) == validationRole {
		m.role, m.isValidation = validationRole, true
	}
	m.stem = letters(before + after)
	return m
}

func (r Reading) membersAmong(files []*disk.File) (members []member) {
	for _, file := range files {
		if m := r.classify(file); m.form != noForm {
			members = append(members, m)
		}
	}
	return members
}

func namesOf(members []member) (names []string) {
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

func keep(members []member, wanted func(member) bool) []member {
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !wanted(m) })
}

func withRole(members []member, role string) []member {
	return keep(members, func(m member) bool { return m.role == role })
}

func withPart(members []member, part string) []member {
	return keep(members, func(m member) bool { return m.part == part })
}
