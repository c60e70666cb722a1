package fetch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"genbound/internal/progress"
)

const unknownSize = -1 // as in http.Response.ContentLength

// badAnswer is a server's answer that is not the file.
type badAnswer struct {
	reason     string
	badAnswerf bool // as opposed to a passing trouble
	retryAfter time.Duration
}

func (a badAnswer) Error() string { return a.reason }

func badAnswerf(format string, args ...any) error {
	return badAnswer{reason: fmt.Sprintf(format, args...), badAnswerf: true}
}

// request asks one mirror for the rest of the part, and installs the file if that completes it.
func (d *Downloader) request(ctx context.Context, mirror *url.URL, part *part) error {
	if path.Base(mirror.Path) != part.name {
		mirror = mirror.JoinPath(part.name)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.Stall, func() { cancel(fmt.Errorf("it stalled, sending nothing for %v", d.Stall)) })
	defer watchdog.Stop()

	resumed := part.have > 0
	if err := d.receive(ctx, mirror, part, func() { watchdog.Reset(d.Stall) }); err != nil {
		var failure *url.Error
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.As(err, &failure):
			return failure.Err // without the address, which the caller names
		}
		return err
	}
	err := part.install()
	switch {
	case err == nil:
		d.say("%s: SHA-256 verified", part.name)
	case errors.Is(err, errWrongContent) && resumed: // the earlier bytes may be to blame, and they are gone now
		return badAnswer{reason: err.Error()}
	case errors.Is(err, errWrongContent):
		return badAnswerf("%v", err)
	}
	return err
}

func (d *Downloader) receive(ctx context.Context, address *url.URL, part *part, alive func()) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "genbound")
	if part.have > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", part.have))
	}
	response, err := d.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	alive()
	start, size, err := extent(response, part)
	if err != nil {
		return err
	}
	body := bufio.NewReader(watchedReader{response.Body, alive})
	if head, _ := body.Peek(512); start == 0 && strings.HasPrefix(http.DetectContentType(head), "text/html") {
		return badAnswerf("it sent an HTML page, as a proxy or a login portal does")
	}
	switch {
	case size == unknownSize:
		size = part.largest()
	case !part.hasSize(size):
		return badAnswerf("its file has %d bytes, not %d", size, part.largest())
	case start > part.have || size < part.have:
		return part.discard(badAnswer{reason: "it sent a range that does not continue the download"})
	}
	part.size = size

	d.say("%s: from %s, with %s of %s to go",
		part.name, address.Redacted(), amount(part.size-part.have), amount(part.size))
	meter := progress.New(d.Log, "byte", part.have, part.size)
	defer meter.Close()
	// A server that ignores the range repeats what is already here.
	if _, err = io.CopyN(io.Discard, body, part.have-start); err == nil {
		_, err = io.CopyN(metered{part, meter}, body, part.size-part.have)
	}
	switch {
	case errors.Is(err, io.EOF) && part.hasSize(part.have):
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the connection was cut at %s of %s", amount(part.have), amount(part.size))
	}
	return err
}

// extent is the place in the file at which the response's body starts, and the whole file's size.
func extent(response *http.Response, part *part) (start, size int64, err error) {
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return 0, response.ContentLength, nil
	case status == http.StatusPartialContent:
		sent, size := response.Header.Get("Content-Range"), int64(unknownSize)
		if found, _ := fmt.Sscanf(sent, "bytes %d-%d/%d", &start, new(int64), &size); found < 2 || start < 0 {
			return 0, 0, part.discard(badAnswer{reason: fmt.Sprintf("it sent the malformed range %q", sent)})
		}
		return start, size, nil
	case status == http.StatusRequestedRangeNotSatisfiable:
		return 0, 0, part.discard(badAnswerf("it answered %s", response.Status))
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return 0, 0, badAnswer{reason: "it answered " + response.Status,
			retryAfter: retryAfter(response.Header.Get("Retry-After"))}
	}
	return 0, 0, badAnswerf("it answered %s", response.Status)
}

// retryAfter reads a number of seconds or a date.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 16)
	return time.Duration(seconds) * time.Second
}

// watchedReader reports each read, so that a stalled download can be told from a slow one.
type watchedReader struct {
	io.Reader
	alive func()
}

func (r watchedReader) Read(buffer []byte) (int, error) {
	read, err := r.Reader.Read(buffer)
	if read > 0 {
		r.alive()
	}
	return read, err
}

// metered is a part that updates a progress meter as it is written.
type metered struct {
	part  *part
	meter *progress.Meter
}

func (m metered) Write(chunk []byte) (int, error) {
	defer func() { m.meter.Update(m.part.have, m.part.name) }()
	return m.part.Write(chunk)
}

func amount(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
