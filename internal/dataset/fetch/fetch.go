// Package fetch downloads the known data sets. It is the only package that uses the network.
//
// What has arrived is kept in .FILE.part, and a file that fails its digest is renamed .FILE.bad. The wait between
// rounds of the mirrors doubles from a second, or follows Retry-After, up to a minute. A round that gains 1% is no
// retry, and a mirror that twice sends something else is dropped. Without file locks, each process downloads its own
// copy.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	firstWait   = time.Second
	longestWait = time.Minute
	lockPoll    = 100 * time.Millisecond

	// A mirror that answers, but not with the file, will most likely do so again.
	maxRefusals = 2
)

// Options say where to download from, and how patiently.
type Options struct {
	Mirrors []string      // in place of the set's own
	Stall   time.Duration // the longest silence of a server
	Retries int           // further rounds of the mirrors, for each file
	Log     io.Writer
}

// Downloader brings one set into a folder.
type Downloader struct {
	Options
	files     []file
	folder    string
	mirrors   []*url.URL // the last one that delivered is first
	client    *http.Client
	firstWait time.Duration
}

// New checks the options. It touches neither the disk nor the network.
func New(set Set, folder string, options Options) (*Downloader, error) {
	if len(options.Mirrors) == 0 {
		options.Mirrors = set.mirrors
	}
	transport := http.DefaultTransport.(*http.Transport).Clone() // with its use of the proxy variables
	transport.DisableCompression = true                          // the digests are of the gzipped files
	d := &Downloader{
		Options: options, files: set.files, folder: folder,
		client: &http.Client{Transport: transport}, firstWait: firstWait,
	}
	for _, mirror := range options.Mirrors {
		address, err := url.Parse(mirror)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, fmt.Errorf("the mirror %q is no http or https address; give that of the folder with %s",
				mirror, set.files[0].name)
		}
		d.mirrors = append(d.mirrors, address)
	}
	return d, nil
}

// Run downloads the files that the folder lacks. Any number of processes may run it at once.
func (d *Downloader) Run(ctx context.Context) error {
	defer d.client.CloseIdleConnections()
	if !slices.ContainsFunc(d.files, func(f file) bool { return f.verify(d.path(f)) != nil }) {
		d.say("every file is already there, with the right SHA-256")
		return nil // without the lock, so that the folder may be read-only
	}
	if err := os.MkdirAll(d.folder, 0o777); err != nil {
		return fmt.Errorf("%w; choose a folder that you can write to with --dir", err)
	}
	lock := flock.New(filepath.Join(d.folder, ".lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR),
		flock.SetPermissions(0o666))
	defer func() { _ = lock.Close() }()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		d.say("waiting for another process that is fetching into %s", d.folder)
		locked, _ = lock.TryLockContext(ctx, lockPoll)
	}
	for _, f := range d.files {
		if err := d.ensure(ctx, f, locked); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

func (d *Downloader) path(f file) string { return filepath.Join(d.folder, f.name) }

// hiddenPath names a helper file beside f. It is hidden, so that it is never read as data.
func (d *Downloader) hiddenPath(f file, ending string) string {
	return filepath.Join(d.folder, "."+f.name+"."+ending)
}

func (d *Downloader) say(format string, args ...any) {
	_, _ = fmt.Fprintf(d.Log, format+"\n", args...)
}

func (d *Downloader) ensure(ctx context.Context, f file, locked bool) error {
	switch err := f.verify(d.path(f)); {
	case err == nil:
		return nil
	case errors.Is(err, errWrongContent):
		if err := os.Rename(d.path(f), d.hiddenPath(f, "bad")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		d.say("%s had the wrong SHA-256, and is now %s", f.name, d.hiddenPath(f, "bad"))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	path := d.hiddenPath(f, "part")
	if !locked { // some cluster file systems have no locks, so each process keeps to a part of its own
		path = d.hiddenPath(f, fmt.Sprintf("%x.part", rand.Uint64()))
		defer func() { _ = os.Remove(path) }()
	}
	part, err := openPart(f, path, d.path(f))
	if err != nil {
		return fmt.Errorf("%w; choose a folder that you can write to with --dir", err)
	}
	defer part.close()
	if f.hasSize(part.have) || part.have > part.size { // left by a process that ended just before installing it
		if err := part.install(); !errors.Is(err, errWrongContent) {
			return err
		}
	}
	return d.download(ctx, part)
}

// download goes round the mirrors. A round that gains a hundredth of the file is not counted, so a
// long download outlasts many cuts, and there are still at most 100 such rounds.
func (d *Downloader) download(ctx context.Context, part *part) error {
	failures, refusals := make([]string, len(d.mirrors)), make([]int, len(d.mirrors))
	record := part.have
	for retries := 0; ; {
		var asked time.Duration
		for i, mirror := range d.mirrors {
			if refusals[i] == maxRefusals {
				continue
			}
			err := d.request(ctx, mirror, part)
			var answer badAnswer
			switch {
			case err == nil:
				d.mirrors[0], d.mirrors[i] = mirror, d.mirrors[0]
				return nil
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case errors.As(err, new(*fs.PathError)), errors.As(err, new(*os.LinkError)):
				return fmt.Errorf("%w; make room, or choose another folder with --dir", err)
			case errors.As(err, &answer) && answer.badAnswerf:
				refusals[i]++
			}
			asked, failures[i] = max(asked, answer.retryAfter), fmt.Sprintf("%s: %v", mirror.Redacted(), err)
			d.say("%s: %s", part.name, failures[i])
		}
		if part.have > record+part.size/100 {
			record = part.have
		} else {
			retries++
		}
		if retries > d.Retries || slices.Min(refusals) == maxRefusals {
			return fmt.Errorf("no mirror delivered it (%s); run the command again to resume, give another --mirror, "+
				"or put the file in %s yourself",
				strings.Join(failures, "; "), d.folder)
		}
		if err := d.pause(ctx, retries, asked); err != nil {
			return err
		}
	}
}

// pause doubles with each retry, and is spread at random so that jobs do not return together.
func (d *Downloader) pause(ctx context.Context, retries int, asked time.Duration) error {
	wait := d.firstWait << min(max(retries-1, 0), 16)
	wait = min(max(wait/2+rand.N(wait/2+1), asked), longestWait)
	d.say("trying again in %v", wait.Round(100*time.Millisecond))
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
