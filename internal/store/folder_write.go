package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

func (f *folder) Create(ctx context.Context, name string, mode Mode) (Writer, error) {
	final, err := f.path(ctx, name)
	if err != nil {
		return nil, err
	}
	w := &fileWriter{folder: f, final: final, mode: mode}
	dir := filepath.Dir(final)
	err = f.inDir(dir, func() (err error) {
		temp := filepath.Join(dir, hiddenPrefix+rand.Text()+tempSuffix)
		w.file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return nil, w.named("create", err)
	}
	return w, nil
}

type fileWriter struct {
	folder *folder
	file   *os.File
	final  string
	mode   Mode
	err    error // a failed write leaves a hole, so it also fails Commit
	ended  bool
}

func (w *fileWriter) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.file.Write(p)
	w.err = w.named("write", err)
	return n, w.err
}

// named puts the final name in an error, in place of the temporary one.
func (w *fileWriter) named(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: w.final, Err: withoutPath(err)}
}

// withoutPath drops the name of a hidden file from an error of package os.
func withoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func (w *fileWriter) Commit() error {
	defer w.Abort()
	if w.err != nil {
		return w.err
	}
	if err := w.file.Sync(); err != nil {
		return w.named("sync", err)
	}
	if err := w.file.Close(); err != nil {
		return w.named("close", err)
	}
	rename := renameNew
	if w.mode == Replace {
		rename = os.Rename
	}
	if err := rename(w.file.Name(), w.final); err != nil {
		return w.named("create", err)
	}
	w.ended = true
	return syncDir(filepath.Dir(w.final))
}

func (w *fileWriter) Abort() {
	if w.ended {
		return
	}
	w.ended = true
	w.file.Close()
	os.Remove(w.file.Name())
	w.folder.prune(filepath.Dir(w.final))
}
