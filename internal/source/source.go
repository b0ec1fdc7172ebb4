// Package source turns what a user names (files, folders, globs, pipes, URLs) into UTF-8 documents.
//
// List finds the sources. A Reader then gives an Input for each, in order, and an Input gives its
// documents: one, or the members of an archive.
package source

import (
	"io"
	"runtime"
	"sync/atomic"
	"time"
)

// Stdin is the input, and the Key, that stands for standard input.
const Stdin = "-"

// Source is one stored file, object or pipe. It survives a round trip through JSON and holds no secret.
type Source struct {
	Name    string    `json:"name"` // as the user would recognise it
	Key     string    `json:"key"`  // the absolute path with links resolved, or the URL without its query
	Size    int64     `json:"size"` // stored bytes; -1 for a pipe, which can be read only once
	ModTime time.Time `json:"modified,omitzero"`
	// Query holds a URL's settings, such as its endpoint.
	Query string `json:"query,omitempty"`
	// Found is set if a folder or a glob led here. Such a source is skipped if it is not XML.
	Found bool `json:"found,omitempty"`
}

// Skipped is a file or an archive member that was passed over.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Options are the settings of List and NewReader. Give both the same Include.
type Options struct {
	// Include, if not empty, holds globs that choose among the files of folders and archives.
	Include []string
	// Exclude is a folder or URL, usually the output, that folders and globs do not descend into.
	Exclude string
	// Stdin is read for "-". The default is os.Stdin.
	Stdin io.Reader
	// Encoding replaces what documents declare. A byte order mark still wins.
	Encoding string
	// SHA256 asks for that digest in each Summary.
	SHA256 bool
	// Workers bounds parallel decoding. The default is GOMAXPROCS.
	Workers int
	// Ahead is the memory for text that is decoded from later sources while an earlier one is read.
	Ahead int64
	// Spool is read in place of the pipes that it has kept.
	Spool Spool
	// Progress, if set, is advanced by the stored bytes that are read.
	Progress *atomic.Int64
}

func (o *Options) workers() int {
	if o.Workers > 0 {
		return o.Workers
	}
	return runtime.GOMAXPROCS(0)
}

// Summary describes the stored bytes of a source that has been read.
type Summary struct {
	Size   int64
	CRC32C uint32
	// Ranged is set if the document came as a File. CRC32C is then zero: whoever read the ranges
	// computes it, with crc32c.Update and crc32c.Combine.
	Ranged bool
	SHA256 string // in hex, if asked for
	// Skipped lists the members that were passed over, or the source itself if it is not XML.
	Skipped []Skipped
}

// Document is XML text in UTF-8, not yet validated, with its declaration and any UTF-8 byte order
// mark in place. Exactly one of Bytes, File and Stream is not nil. Errors from File and Stream do
// not repeat the document's name.
type Document struct {
	Name string // the source's, or a.zip/dir/x.xml for a member

	// Bytes is the whole of a small document. It is valid until Close.
	Bytes []byte
	// File is a large source that is plain UTF-8. It is safe for concurrent use until Close.
	File io.ReaderAt
	// Size is the length of Bytes or File, and -1 for a Stream.
	Size int64
	// Stream is any other document. Read fills its buffer unless the text ends or fails.
	// It is valid until the next call on the Input or the Reader.
	Stream io.Reader

	charset charset
	buffer  *buffer
	file    *storedFile
}

// Close gives back the memory or the file. It may come later than the next documents, and from
// any goroutine. For a File, it fails if the file changed while it was open.
func (d *Document) Close() error {
	d.buffer.release()
	file := d.file
	d.buffer, d.file = nil, nil
	if file == nil {
		return nil
	}
	defer file.release()
	return file.unchanged()
}

// Agrees reports whether a later declaration in the text, with this encoding label ("" for none),
// describes text that was decoded correctly.
func (d *Document) Agrees(label string) bool { return d.charset.agrees(label) }
