package source

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// format is a kind of compression or archive, by its usual name.
type format string

const (
	formatText  format = ""
	formatGzip  format = "gzip"
	formatZstd  format = "zstd"
	formatBzip2 format = "bzip2"
	formatXz    format = "xz"
	formatZip   format = "zip"
	formatTar   format = "tar"
)

// recognise tells the format from the first bytes. Some that cannot be read are known, to be named.
func recognise(head []byte) format {
	at := func(offset int, magic string) bool {
		return len(head) >= offset+len(magic) && string(head[offset:offset+len(magic)]) == magic
	}
	switch {
	case at(0, "\x1f\x8b"):
		return formatGzip
	case at(0, "\x28\xb5\x2f\xfd"), at(1, "\x2a\x4d\x18") && head[0]>>4 == 5: // a frame, or a skippable one
		return formatZstd
	case at(257, "ustar\x00"), at(257, "ustar  \x00"): // text holds no NUL
		return formatTar
	case at(0, "BZh") && len(head) > 3 && head[3]-'1' < 9:
		return formatBzip2
	case at(0, "\xfd7zXZ\x00"):
		return formatXz
	case at(0, "PK\x03\x04"), at(0, "PK\x05\x06"), at(0, "PK\x07\x08"):
		return formatZip
	case at(0, "7z\xbc\xaf\x27\x1c"):
		return "7z"
	case at(0, "Rar!\x1a\x07"):
		return "rar"
	case at(0, "\x04\x22\x4d\x18"):
		return "lz4"
	case at(0, "\x1f\x9d"):
		return "compress (.Z)"
	case isOldTar(head):
		return formatTar
	}
	return formatText
}

// isOldTar knows a v7 archive, which has no magic number, by its first header's checksum.
func isOldTar(head []byte) bool {
	if len(head) < tarBlock || bytes.IndexByte(head[:tarBlock], 0) < 0 {
		return false
	}
	header, _ := tar.NewReader(bytes.NewReader(head)).Next()
	return header != nil
}

// explain says what a decoder's error means. One from a layer below is passed on as it is.
func explain(f format, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // readers never wrap io.EOF
		return err
	}
	if below, ok := errors.AsType[*readError](err); ok {
		return below
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return &readError{fmt.Errorf("the %s data is truncated; fetch or make the file again", f)}
	}
	return &readError{fmt.Errorf("the %s data is damaged (%s); fetch or make the file again", f, err.Error())}
}

// explained is a decoder whose errors go through explain.
type explained struct {
	from   io.Reader
	format format
}

func (e *explained) Read(p []byte) (int, error) {
	n, err := e.from.Read(p)
	return n, explain(e.format, err)
}
