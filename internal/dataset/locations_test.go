package dataset

import (
	"archive/zip"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"genbound/internal/expect"
)

func fingerprintOf(t *testing.T, files folder) string {
	t.Helper()
	source, err := files.load(t)
	expect.Success(t, err)
	return source.Fingerprint
}

func otherIDXFolder() folder { return idxFolder().with(folder{testLabels: idx([]byte{3}, 1)}) }

func TestIDXIsReadAsItIsStored(t *testing.T) {
	source, err := idxFolder().load(t)
	expect.Success(t, err)
	shape := Shape{Channels: 1, Height: 2, Width: 3}
	wantSplit(t, source.Train, shape, []uint8{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, []int32{0, 2})
	wantSplit(t, source.Test, shape, []uint8{21, 22, 23, 24, 25, 26}, []int32{4})
	expect.Equal(t, "classes", source.Classes, 5)
}

func TestTheSameSetWhereverItLies(t *testing.T) {
	plain, gzipped := idxFolder(), folder{}
	for name, content := range plain {
		gzipped[name+".gz"] = zipped(content)
	}
	dotted := plain.renamed(strings.NewReplacer("-idx", ".idx").Replace)
	nested := plain.renamed(func(name string) string { return name + "/" + name })
	clutter := folder{
		"README": {1}, "._" + trainImages: {1}, "train.py": []byte("import torch\n"),
		"test.py":            []byte("import train\n"),
		"runs/train_log.csv": []byte("step,loss\n1,2\n"), "code.zip": folder{"a.py": {1}}.zip(zip.Store),
		"results.npz": folder{"loss.npy": {1}}.zip(zip.Store),
	}
	pickles := unpacked(t, "cifar/python2-protocol2.tar.gz")
	pickleArchive := fixture(t, "cifar/python2-protocol2.tar.gz")
	batches := unpacked(t, "cifar/binary.tar.gz")
	mnist, cifar := fingerprintOf(t, plain), fingerprintOf(t, batches)
	for name, c := range map[string]struct {
		files       folder
		at          string
		fingerprint string
	}{
		"gzipped":                    {gzipped, "", mnist},
		"gzipped without the ending": {gzipped.renamed(strings.NewReplacer(".gz", "").Replace), "", mnist},
		"the ending without gzip":    {plain.renamed(func(name string) string { return name + ".gz" }), "", mnist},
		"dotted and in capitals":     {dotted.renamed(strings.ToUpper), "", mnist},
		"other names": {folder{"a_train": plain[trainImages], "b_train": plain[trainLabels],
			"a_test": plain[testImages], "b_test": plain[testLabels]}, "", mnist},
		"folders of the same name": {nested, "", mnist},
		"a file in such a folder":  {nested, path.Join(testImages, testImages), mnist},
		"Kaggle's archive": {folder{"archive.zip": nested.with(dotted).zip(zip.Deflate)},
			"archive.zip", mnist},
		"both copies": {plain.with(gzipped), "", mnist},
		"an unfinished copy": {plain.with(folder{trainImages + ".gz.part": gzipped[trainImages+".gz"][:30]}),
			"", mnist},
		"one of the files":    {gzipped, trainLabels + ".gz", mnist},
		"torchvision's root":  {plain.with(gzipped).under("MNIST/raw/").with(clutter), "", mnist},
		"torchvision's MNIST": {plain.under("MNIST/raw/"), "MNIST", mnist},
		"one set of a root": {plain.under("MNIST/raw/").with(otherIDXFolder().under("KMNIST/raw/")),
			"MNIST/raw", mnist},
		"one set of a folder":       {plain.under("a-").with(otherIDXFolder().under("b-")), "a-" + trainImages, mnist},
		"loose files before others": {plain.with(otherIDXFolder().under("old/"), arrayFolder()), "", mnist},
		"copies in two folders":     {plain.under("a/").with(gzipped.under("b/")), "", mnist},

		"pickles":                      {pickles, "cifar-10-batches-py", cifar},
		"pickles beside their archive": {pickles.with(folder{"cifar-10-python.tar.gz": pickleArchive}), "", cifar},
		"pickles and binary batches":   {pickles.with(batches), "", cifar},
		"an archive by another name":   {folder{"download": pickleArchive}, "download", cifar},
		"an archive in a folder":       {folder{"datasets/cifar.tgz": pickleArchive}.with(clutter), "", cifar},
		"a tar that is not gzipped":    {folder{"cifar.tar.gz": batches.under("./").tar()}, "", cifar},
		"a browser's second copy": {batches.with(folder{
			"cifar-10-batches-bin/data_batch_1 (1).bin": cifarRecordOf(1),
		}), "", cifar},
		"a batch gzipped too": {batches.with(folder{
			"cifar-10-batches-bin/data_batch_1.bin.gz": zipped(batches["cifar-10-batches-bin/data_batch_1.bin"]),
		}), "", cifar},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(c.files.write(t))
			source, err := Load(filepath.Join(".", c.at))
			expect.Success(t, err)
			t.Chdir(t.TempDir())
			again, err := Load(source.Location)
			expect.Success(t, err)
			expect.Equal(t, "fingerprints", []string{source.Fingerprint, again.Fingerprint},
				[]string{c.fingerprint, c.fingerprint})
		})
	}
}

func TestSeveralSetsAreNamed(t *testing.T) {
	mnist := idxFolder().under("MNIST/raw/")
	tables := folder{"train.csv": []byte("0,5,9\n1,9,5\n"), "test.csv": []byte("1,7,3\n")}
	for _, c := range []struct {
		files folder
		parts []string
	}{
		{mnist.with(otherIDXFolder().under("FashionMNIST/raw/"), unpacked(t, "cifar/python2-protocol2.tar.gz")),
			[]string{"3 sets", "FashionMNIST/raw (IDX files), MNIST/raw (IDX files), " +
				"cifar-10-batches-py (pickled batches)", "which one"}},
		{mnist.with(folder{"KMNIST/raw/" + trainImages: []byte("<html>")}), []string{"KMNIST/raw", "MNIST/raw"}},
		{mnist.with(folder{"own.npz": arrayFolder().zip(zip.Store)}, tables),
			[]string{"own.npz (an archive)", "train.csv (CSV files)"}},
		{idxFolder().under("emnist-digits-").with(otherIDXFolder().under("emnist-mnist-")),
			[]string{"emnist-digits-", "emnist-mnist-"}},
		{idxFolder().with(cifarFolder()), []string{"2 sets", "data_batch_1.bin"}},
		{folder{"all.tar": mnist.with(tables).tar()}, []string{"all.tar: it holds 2 sets", "unpack"}},
	} {
		_, err := c.files.load(t)
		expect.Error(t, err, c.parts...)
	}
}

func TestAFileIsNeverSwappedForItsNeighbour(t *testing.T) {
	root := idxFolder().with(folder{testLabels + ".old": idx([]byte{3}, 1)}).write(t)
	_, err := Load(filepath.Join(root, testLabels+".old"))
	expect.Error(t, err, "not one of the files of the set")
}

func TestLinksAreFollowedAndPipesAreNotOpened(t *testing.T) {
	root := t.TempDir()
	expect.Success(t, os.Symlink(idxFolder().write(t), filepath.Join(root, "mnist")))
	expect.Success(t, os.Symlink("nowhere", filepath.Join(root, "broken")))
	expect.Success(t, syscall.Mkfifo(filepath.Join(root, "train.csv"), 0o644))
	source, err := Load(root)
	expect.Success(t, err)
	expect.Equal(t, "fingerprint", source.Fingerprint, fingerprintOf(t, idxFolder()))
	_, err = Load(filepath.Join(root, "train.csv"))
	expect.Error(t, err, "train.csv", "pipe")
}

func TestNamedSets(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	cache, err := os.UserCacheDir()
	expect.Success(t, err)
	elsewhere := t.TempDir()
	for variable, home := range map[string]string{"": filepath.Join(cache, "genbound"), elsewhere: elsewhere} {
		t.Setenv(HomeVariable, variable)
		path := filepath.Join(home, "mnist")
		_, err = Load("mnist")
		expect.Error(t, err, path, "run `genbound data fetch mnist`")

		expect.Success(t, os.CopyFS(path, os.DirFS("sample")))
		source, err := Load("mnist")
		expect.Success(t, err)
		expect.Equal(t, "location", source.Location, path)

		last := filepath.Join(path, testLabels+".gz")
		expect.Success(t, os.Rename(last, filepath.Join(path, "."+testLabels+".gz.part")))
		_, err = Load("mnist")
		expect.Error(t, err, "test labels are missing", "run `genbound data fetch mnist`")
	}
}
