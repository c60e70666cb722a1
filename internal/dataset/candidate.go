package dataset

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
)

// candidate is some files of one form in one folder that may be a set, or an archive that may hold one.
type candidate struct {
	members []member
	confidence
	validation []member // beside a test set
	unused     []string // other Parquet files for training
}

// confidence is how sure we are that some files are a set. Only the surest are read, so a stray file does no harm.
type confidence int

const (
	stray     confidence = iota // such as a lone train_log.csv
	plausible                   // two CSV files whose names differ in more than their roles
	certain                     // a whole set, or files with the usual names
)

func (c candidate) form() form { return c.members[0].form }

func (c candidate) holds(name string) bool {
	return slices.ContainsFunc(c.members, func(m member) bool { return m.Name == name })
}

// missingSlot is the first slot that no file fills.
func missingSlot(members []member) (slot, bool) {
	for _, wanted := range members[0].form.slots() {
		if !slices.ContainsFunc(members, func(m member) bool { return m.slot == wanted }) {
			return wanted, true
		}
	}
	return slot{}, false
}

func isComplete(members []member) bool {
	_, lacks := missingSlot(members)
	return !lacks
}

// groupBy keeps the order in which the groups first appear.
func groupBy[K comparable](members []member, key func(member) K) (groups [][]member) {
	places := map[K]int{}
	for _, m := range members {
		if _, seen := places[key(m)]; !seen {
			places[key(m)], groups = len(groups), append(groups, nil)
		}
		groups[places[key(m)]] = append(groups[places[key(m)]], m)
	}
	return groups
}

// candidatesAmong gives those with the highest confidence first.
func (r Reading) candidatesAmong(files []*disk.File) (candidates []candidate) {
	type place struct {
		folder string
		form
	}
	for _, group := range groupBy(r.membersAmong(files), func(m member) place { return place{m.folder(), m.form} }) {
		switch group[0].form {
		case archiveForm:
			for _, archive := range group {
				candidates = append(candidates, candidate{members: []member{archive}, confidence: certain})
			}
		case csvForm, picturesForm, parquetForm:
			if r.Lenient && group[0].form == parquetForm {
				candidates = append(candidates, splitByStem(group)...)
				continue
			}
			candidates = append(candidates, pairTables(group)...)
		default:
			candidates = append(candidates, splitByStem(group)...)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.confidence, a.confidence) })
	return candidates
}

func byStem(members []member) [][]member {
	return groupBy(members, func(m member) string { return m.stem })
}

// splitByStem tells whole sets apart by the starts of their names, as emnist-digits and emnist-mnist.
func splitByStem(members []member) (candidates []candidate) {
	used := preferUsual(keep(members, func(m member) bool {
		return m.role != "" && m.part != "" || m.part == axisPart
	}))
	if len(used) == 0 || !isComplete(used) {
		if slices.ContainsFunc(members, func(m member) bool { return m.usual }) {
			return []candidate{{members: members, confidence: certain}}
		}
		return []candidate{{members: members, confidence: stray}}
	}
	groups := byStem(used)
	if slices.ContainsFunc(groups, func(group []member) bool { return !isComplete(group) }) {
		groups = [][]member{used}
	}
	for _, group := range groups {
		candidates = append(candidates, candidate{members: group, confidence: certain})
	}
	return candidates
}

// preferUsual passes over the likes of "data_batch_1 (1).bin" and y_train_noisy where the real file is there.
func preferUsual(members []member) []member {
	hasUsual := map[slot]bool{}
	for _, m := range members {
		hasUsual[m.slot] = hasUsual[m.slot] || m.usual
	}
	return keep(members, func(m member) bool { return m.usual || !hasUsual[m.slot] })
}

// pairTables gives each training file the test file of the same name, or else the only one of a like
// name, as mnist_test.csv is for mnist_train_small.csv.
func pairTables(members []member) (candidates []candidate) {
	tests, validation := byStem(withRole(members, testRole)), withRole(members, validationRole)
	if tests == nil {
		tests, validation = byStem(asTest(validation)), nil
	}
	for _, train := range byStem(withRole(members, trainRole)) {
		stem := train[0].stem
		alike := slices.DeleteFunc(slices.Clone(tests), func(test []member) bool {
			return !strings.HasPrefix(stem, test[0].stem) && !strings.HasPrefix(test[0].stem, stem)
		})
		c, same := candidate{confidence: certain}, slices.IndexFunc(alike, func(test []member) bool {
			return test[0].stem == stem
		})
		if same < 0 && len(alike) != 1 {
			continue
		} else if same < 0 {
			c.confidence, same = plausible, 0
		}
		c.members = slices.Concat(train, alike[same])
		c.validation = keep(validation, func(m member) bool { return m.stem == alike[same][0].stem })
		taken := setOf(namesOf(slices.Concat(c.members, c.validation)))
		c.unused = namesOf(keep(members, func(m member) bool { return m.form == parquetForm && !taken[m.Name] }))
		candidates = append(candidates, c)
	}
	return append(candidates, candidate{members: members, confidence: stray})
}

// checkComplete explains why the candidate's files are not a set, or returns nil if they are one.
func (c candidate) checkComplete() error {
	lacking, lacks := missingSlot(c.members)
	if !lacks && c.confidence != stray {
		return nil
	}
	for _, m := range c.members {
		if m.Kind == disk.Other {
			return fmt.Errorf("%s: %w", m.Name, m.Unusable("a data file", disk.FetchAgain))
		}
	}
	if !slices.ContainsFunc(c.members, func(m member) bool { return m.role != "" }) {
		return fmt.Errorf("%s is %s, and no name among %s says which is for training; %s",
			c.members[0].Name, c.members[0].Description, listed(namesOf(c.members)), c.namingAdvice())
	}
	if !lacks {
		return fmt.Errorf("the names of %s do not say which belong together; %s",
			listed(namesOf(c.members)), c.namingAdvice())
	}
	return fmt.Errorf("the %s are missing beside %s; %s", lacking, listed(namesOf(c.members)), c.namingAdvice())
}

// withoutUnpacked drops an archive that lies beside the folder that it unpacks to, as torchvision
// and Keras leave it. Reading both would more than double the time.
func withoutUnpacked(candidates []candidate) []candidate {
	unpacked := map[string]bool{}
	for _, c := range candidates {
		if c.form() != archiveForm && c.confidence == certain && isComplete(c.members) {
			unpacked[c.members[0].folder()] = true
		}
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		archive := c.members[0]
		if archive.Kind != disk.Tar {
			return false
		}
		top, _, _ := strings.Cut(archive.FirstMember(), "/")
		return top != "" && unpacked[path.Join(path.Dir(archive.Name), top)]
	})
}
