package fetch

import (
	"context"
	"go/parser"
	"go/token"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"genbound/internal/expect"
)

type script = []http.HandlerFunc

func sendingRange(header string, body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Range", header)
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(body)
	}
}

func TestTroublesThatAreSurvived(t *testing.T) {
	redirect := http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP
	labelledGzip := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		serve(w, r)
	}
	for name, c := range map[string]struct {
		script
		starts []int
	}{
		"none":                   {script{serve}, []int{0}},
		"a cut":                  {script{cutAfter(30_000), serve}, []int{0, 30_000}},
		"more cuts than retries": {script{cutAfter(15_000)}, []int{0, 15_000, 30_000, 45_000, 60_000, 75_000, 90_000}},
		"404":                    {script{status(404), serve}, []int{0, 0}},
		"503":                    {script{status(503), status(503), status(429), serve}, []int{0, 0, 0, 0}},
		"redirects":              {script{redirect, cutAfter(5000), redirect, serve}, []int{0, 0, 5000, 5000}},
		"ranges are ignored":     {script{cutAfter(30_000), ignoringRanges(content)}, []int{0, 30_000}},
		"an earlier range": {script{cutAfter(30_000), sendingRange("bytes 100-99999/*", content[100:])},
			[]int{0, 30_000}},
		"a later range": {script{cutAfter(10), sendingRange("bytes 100-99999/100000", content[100:]),
			serve}, []int{0, 10, 0}},
		"ranges are refused":        {script{cutAfter(30_000), status(416), serve}, []int{0, 30_000, 0}},
		"HTML in the middle":        {script{cutAfter(30_000), loginPage, serve}, []int{0, 30_000, 30_000}},
		"a wrong start":             {script{ignoringRanges(randomBytes(2, 9000)), serve}, []int{0, 9000, 0}},
		"a gzip Content-Encoding":   {script{labelledGzip}, []int{0}},
		"the other edition":         {script{serving(content[:fileSize-1])}, []int{0}},
		"the same without a length": {script{ignoringRanges(content[:fileSize-1])}, []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			site := newSite(t)
			mirror := site.mirror(c.script...)
			expect.Success(t, site.run(site.downloader(mirror.address)))
			expect.Equal(t, "requests", mirror.requests(), c.starts)
			expect.Equal(t, "files", site.names(), []string{".lock", fileName})
		})
	}
}

func TestAHopelessMirrorIsNamedOrPassedOver(t *testing.T) {
	for message, c := range map[string]struct {
		handler  http.HandlerFunc
		requests int
	}{
		"404 Not Found":           {status(404), maxRefusals},
		"503 Service Unavailable": {status(503), 4},
		"HTML page":               {loginPage, maxRefusals},
		"wrong SHA-256":           {serving(randomBytes(2, fileSize)), maxRefusals},
		"has 500 bytes":           {serving(content[:500]), maxRefusals},
		"connection was cut":      {cutAfter(1), 4},
		"10 redirects":            {http.RedirectHandler("/again", http.StatusFound).ServeHTTP, 40},
	} {
		t.Run(message, func(t *testing.T) {
			site := newSite(t)
			bad := site.mirror(c.handler)
			expect.Error(t, site.run(site.downloader(bad.address)), fileName, bad.address, message, "--mirror")
			expect.Equal(t, "requests", len(bad.requests()), c.requests)
			expect.Success(t, site.run(site.downloader(bad.address, site.mirror(serve).address)))
		})
	}
}

func TestStalls(t *testing.T) {
	site, log := newSite(t), new(strings.Builder)
	mirror := site.mirror(silent, stallAfter(30_000), serve)
	d := site.downloader(mirror.address)
	d.Stall, d.Log = 500*time.Millisecond, log
	expect.Success(t, site.run(d))
	expect.Equal(t, "requests", mirror.requests(), []int{0, 0, 30_000})
	expect.Equal(t, "stalls", strings.Count(log.String(), "it stalled"), 2)
}

func TestASlowServerIsNoStall(t *testing.T) {
	site := newSite(t)
	mirror := site.mirror(func(w http.ResponseWriter, _ *http.Request) {
		for chunk := range slices.Chunk(content, fileSize/100) {
			_, _ = w.Write(chunk)
			w.(http.Flusher).Flush()
			time.Sleep(8 * time.Millisecond)
		}
	})
	d := site.downloader(mirror.address)
	d.Stall = 500 * time.Millisecond
	expect.Success(t, site.run(d))
	expect.Equal(t, "requests", mirror.requests(), []int{0})
}

// cancelAt ends a download when its log reaches a phrase.
type cancelAt struct {
	phrase string
	cancel func()
}

func (c cancelAt) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.phrase) {
		c.cancel()
	}
	return len(line), nil
}

func TestRetryAfterIsHeededUpToALimitAndTheNextRunResumes(t *testing.T) {
	for header, wait := range map[string]string{"7": "7s", "3600": "1m0s",
		time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): "1m0s"} {
		site := newSite(t)
		mirror := site.mirror(cutAfter(30_000), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusServiceUnavailable)
		}, serve)
		ctx, cancel := context.WithCancel(t.Context())
		d := site.downloader(mirror.address)
		d.Log = cancelAt{"trying again in " + wait, cancel}
		expect.Error(t, d.Run(ctx), "canceled")
		expect.Equal(t, "files", site.names(), []string{"." + fileName + ".part", ".lock"})
		expect.Success(t, site.run(site.downloader(mirror.address)))
		expect.Equal(t, "requests", mirror.requests(), []int{0, 30_000, 30_000})
	}
}

func TestWhatTheFolderHeldBefore(t *testing.T) {
	const part = "." + fileName + ".part"
	for _, c := range []struct {
		name    string
		content []byte
		starts  []int
		after   []string
	}{
		{fileName, content, nil, []string{fileName}},
		{fileName, []byte("<html>"), []int{0}, []string{"." + fileName + ".bad", ".lock", fileName}},
		{part, content, nil, []string{".lock", fileName}},
		{part, randomBytes(2, 500), []int{500, 0}, []string{".lock", fileName}},
		{part, randomBytes(2, 2*fileSize), []int{0}, []string{".lock", fileName}},
	} {
		site := newSite(t)
		site.put(c.name, c.content)
		mirror := site.mirror(serve)
		expect.Success(t, site.run(site.downloader(mirror.address)))
		expect.Equal(t, "requests", mirror.requests(), c.starts)
		expect.Equal(t, "files", site.names(), c.after)
	}
}

func TestManyJobsAtOnce(t *testing.T) {
	for _, locks := range []bool{true, false} {
		site := newSite(t)
		if !locks { // a lock that cannot be taken, as on a file system that has none
			expect.Success(t, os.MkdirAll(filepath.Join(site.folder, ".lock"), 0o777))
		}
		mirror := site.mirror(cutAfter(40_000))
		var jobs sync.WaitGroup
		for range 12 {
			d := site.downloader(mirror.address)
			jobs.Go(func() { expect.Equal(t, "error", site.run(d), nil) })
		}
		jobs.Wait()
		expect.Equal(t, "files", site.names(), []string{".lock", fileName})
		if locks {
			expect.Equal(t, "requests", mirror.requests(), []int{0, 40_000, 80_000})
		}
	}
}

func TestTheMirrorThatDeliveredIsAskedFirst(t *testing.T) {
	site := newSite(t)
	bad, good := site.mirror(status(503)), site.mirror(serve)
	d := site.downloader(bad.address, good.address)
	d.files = append(d.files, file{"labels.gz", d.files[0].editions})
	expect.Success(t, site.run(d))
	expect.Equal(t, "requests", []int{len(bad.requests()), len(good.requests())}, []int{1, 2})
}

func TestProxyVariablesAndAddressForms(t *testing.T) {
	for _, address := range []string{proxiedMirror, proxiedMirror + "/", proxiedMirror + "/" + fileName} {
		site := newSite(t)
		expect.Success(t, site.run(site.downloader(address)))
	}
}

func TestPasswordsStayOutOfMessages(t *testing.T) {
	site, log := newSite(t), new(strings.Builder)
	d := site.downloader(strings.Replace(site.mirror(cutAfter(1)).address, "//", "//ada:secret@", 1))
	d.Log = log
	err := site.run(d)
	expect.Error(t, err, "ada:")
	expect.Equal(t, "the password is shown", strings.Contains(log.String()+err.Error(), "secret"), false)
}

// Whatever a server does, the real name stays clean, and a sound mirror can finish the job.
func TestRandomMisbehaviour(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var steps script
		for range 6 {
			count, header := source.IntN(fileSize), []byte("bytes 0-99999/100000")
			header[source.IntN(len(header))] = "0123456789-/* "[source.IntN(14)]
			choices := script{
				cutAfter(count), status(400 + count%120), loginPage, ignoringRanges(content[:count]),
				ignoringRanges(content[count+1:]),
				serving(randomBytes(2, fileSize)), sendingRange(string(header), content[count%2:]),
			}
			steps = append(steps, choices[source.IntN(len(choices))])
		}
		site := newSite(t)
		_ = site.run(site.downloader(site.mirror(steps...).address))
		expect.Success(t, site.run(site.downloader(site.mirror(serve).address)))
	}
}

func TestNoOtherPackageImportsTheNetwork(t *testing.T) {
	importers := map[string]bool{}
	expect.Success(t, fs.WalkDir(os.DirFS("../.."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (path == "build" || path == "runs" || path != "." && entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := parser.ParseFile(token.NewFileSet(), filepath.Join("../..", path), nil, parser.ImportsOnly)
		for _, imported := range source.Imports {
			if name := imported.Path.Value; name == `"net"` || strings.HasPrefix(name, `"net/`) && name != `"net/url"` {
				importers[filepath.Dir(path)] = true
			}
		}
		return err
	}))
	expect.Equal(t, "packages", importers, map[string]bool{"dataset/fetch": true})
}
