package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"genbound/internal/expect"
)

const (
	fileName = "images.gz"
	fileSize = 100_000
	// proxiedMirror exists only inside the proxy that TestMain starts.
	proxiedMirror = "http://mirror.invalid/set"
)

var content = randomBytes(1, fileSize)

// TestMain sets the proxy variables before net/http reads them, and lets no test leave the loopback interface.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != proxiedMirror+"/"+fileName {
			http.NotFound(w, r)
			return
		}
		serve(w, r)
	}))
	defer proxy.Close()
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "http_proxy": proxy.URL, "NO_PROXY": "",
		"no_proxy": ""} {
		_ = os.Setenv(name, value)
	}
	http.DefaultTransport.(*http.Transport).DialContext = func(
		ctx context.Context, network, address string,
	) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf("a test dialled %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	m.Run()
}

func randomBytes(seed byte, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func serving(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, fileName, time.Time{}, bytes.NewReader(content))
	}
}

var serve = serving(content)

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// ignoringRanges sends everything, in chunks and so without a length.
func ignoringRanges(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
}

// sendOnly promises the range that was asked for, and sends its start.
func sendOnly(count int, w http.ResponseWriter, r *http.Request) {
	whole := httptest.NewRecorder()
	serve(whole, r)
	w.Header().Set("Content-Range", whole.Header().Get("Content-Range"))
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(count))
	w.(http.Flusher).Flush()
}

func cutAfter(count int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { sendOnly(count, w, r) }
}

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func stallAfter(count int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		sendOnly(count, w, r)
		silent(w, r)
	}
}

func loginPage(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "\n<!DOCTYPE html><title>Sign in</title>")
}

// mirror answers with each handler in turn, and then with the last one.
type mirror struct {
	address string
	mutex   sync.Mutex
	starts  []int // the first byte that each request asked for
}

func (m *mirror) requests() []int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.starts)
}

// site is a folder to download into.
type site struct {
	t      *testing.T
	folder string
}

func newSite(t *testing.T) site {
	t.Helper()
	return site{t, filepath.Join(t.TempDir(), "new", "set")}
}

func (s site) mirror(script ...http.HandlerFunc) *mirror {
	m := &mirror{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.checkRealName()
		start := 0
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &start)
		m.mutex.Lock()
		handler := script[min(len(m.starts), len(script)-1)]
		m.starts = append(m.starts, start)
		m.mutex.Unlock()
		handler(w, r)
	}))
	s.t.Cleanup(server.Close)
	m.address = server.URL
	return m
}

// checkRealName runs at every request and after every download.
func (s site) checkRealName() (present bool) {
	found, err := os.ReadFile(filepath.Join(s.folder, fileName))
	if !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(content, found) || err == nil && len(found) < fileSize-1 {
		s.t.Errorf("a bad file of %d bytes has the real name", len(found))
	}
	return err == nil
}

func (s site) put(name string, content []byte) {
	expect.Success(s.t, os.MkdirAll(s.folder, 0o777))
	expect.Success(s.t, os.WriteFile(filepath.Join(s.folder, name), content, 0o666))
}

func (s site) names() (names []string) {
	entries, _ := os.ReadDir(s.folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// downloader is for a file with a second edition, which lacks the last byte.
func (s site) downloader(mirrors ...string) *Downloader {
	set := Set{files: []file{{fileName,
		editions{fileSize: digest(content), fileSize - 1: digest(content[:fileSize-1])}}}}
	d, err := New(set, s.folder, Options{Mirrors: mirrors, Stall: time.Minute, Retries: 3, Log: io.Discard})
	expect.Success(s.t, err)
	d.firstWait = time.Millisecond
	return d
}

// run wants the file to be there exactly if there is no error.
func (s site) run(d *Downloader) error {
	err := d.Run(s.t.Context())
	expect.Equal(s.t, fmt.Sprintf("the file is there after the error %v", err), s.checkRealName(), err == nil)
	return err
}
