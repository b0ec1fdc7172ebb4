package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// Temporary files and the lock have this prefix. Query engines pass over names that start with a dot.
const (
	hiddenPrefix = ".bulkshred-"
	tempSuffix   = ".tmp"
	lockName     = hiddenPrefix + "writer.lock"
)

func isTemp(base string) bool {
	return strings.HasPrefix(base, hiddenPrefix) && strings.HasSuffix(base, tempSuffix)
}

// folder is a Store in the local file system.
type folder struct {
	root     string
	madeRoot atomic.Bool
}

func openFolder(root string) (Store, error) {
	if root == "" {
		return nil, LocationError("the folder's name is empty")
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return nil, LocationError(root + " is a file; name a folder")
	}
	return &folder{root: filepath.Clean(root)}, nil
}

func (f *folder) Location(name string) string {
	return filepath.Join(f.root, filepath.FromSlash(name))
}

func (f *folder) path(ctx context.Context, name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	if !filepath.IsLocal(filepath.FromSlash(name)) {
		return "", fmt.Errorf("object name %q: %w", name, fs.ErrInvalid)
	}
	return f.Location(name), ctx.Err()
}

func (f *folder) Stat(ctx context.Context, name string) (Info, error) {
	file, err := f.path(ctx, name)
	if err != nil {
		return Info{}, err
	}
	info, err := os.Stat(file)
	if errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
		err = &fs.PathError{Op: "stat", Path: file, Err: fs.ErrNotExist}
	}
	if err != nil {
		return Info{}, err
	}
	return Info{Name: name, Size: info.Size(), ModTime: info.ModTime()}, nil
}

func (f *folder) List(ctx context.Context, dir string) iter.Seq2[Info, error] {
	return f.ListPrefix(ctx, dirPrefix(dir))
}

func (f *folder) ListPrefix(ctx context.Context, prefix string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		f.walk(ctx, prefix, func(info Info, err error) bool { return yield(info, err) && err == nil })
	}
}

// walk yields the files that start with prefix in the order of whole names, as a bucket does.
func (f *folder) walk(ctx context.Context, prefix string, yield func(Info, error) bool) bool {
	dir, start := path.Split(prefix)
	entries, err := os.ReadDir(f.Location(dir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return true
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return yield(Info{}, err)
	}
	infos := make([]Info, 0, len(entries))
	for _, entry := range entries {
		base := entry.Name()
		if !strings.HasPrefix(base, start) || isTemp(base) || base == lockName {
			continue
		}
		name := dir + base
		info, err := os.Stat(f.Location(name))
		switch {
		case errors.Is(err, fs.ErrNotExist): // removed meanwhile
		case err != nil:
			return yield(Info{}, err)
		case info.IsDir():
			infos = append(infos, Info{Name: name + "/"})
		default:
			infos = append(infos, Info{Name: name, Size: info.Size(), ModTime: info.ModTime()})
		}
	}
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	for _, info := range infos {
		if strings.HasSuffix(info.Name, "/") {
			if !f.walk(ctx, info.Name, yield) {
				return false
			}
		} else if !yield(info, nil) {
			return false
		}
	}
	return true
}

type openFile struct {
	*os.File
	size int64
}

func (o openFile) Size() int64 { return o.size }

func (f *folder) Open(ctx context.Context, name string) (Object, error) {
	file, err := f.path(ctx, name)
	if err != nil {
		return nil, err
	}
	handle, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	info, err := handle.Stat()
	if err == nil && info.IsDir() {
		err = &fs.PathError{Op: "open", Path: file, Err: fs.ErrNotExist}
	}
	if err != nil {
		handle.Close()
		return nil, err
	}
	return openFile{handle, info.Size()}, nil
}

// inDir runs put, which adds an entry to dir, and makes dir if put misses it.
func (f *folder) inDir(dir string, put func() error) error {
	err := put()
	// Another goroutine or process may prune the folder while it is still empty.
	for try := 0; try < 100 && errors.Is(err, fs.ErrNotExist); try++ {
		if err = f.makeDir(dir); err == nil {
			err = put()
		}
	}
	return err
}

// makeDir is os.MkdirAll that also syncs each new entry.
func (f *folder) makeDir(dir string) error {
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = f.makeDir(parent); err == nil {
			err = os.Mkdir(dir, 0o777)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if dir == f.root {
		f.madeRoot.Store(true)
	}
	return syncDir(parent)
}

// prune removes dir and its parents while they are empty. The root goes only if this store made it.
func (f *folder) prune(dir string) {
	for ; dir != f.root; dir = filepath.Dir(dir) {
		if syscall.Rmdir(dir) != nil {
			return
		}
	}
	if f.madeRoot.Load() {
		_ = syscall.Rmdir(dir)
	}
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	handle, err := os.Open(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop folder can be written but not read
	}
	if err != nil {
		return err
	}
	defer handle.Close()
	err = handle.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // some network file systems cannot sync a folder
	}
	return err
}

func (f *folder) Move(ctx context.Context, from, to string) error {
	if _, err := f.Stat(ctx, from); err != nil {
		return err
	}
	target, err := f.path(ctx, to)
	if err != nil {
		return err
	}
	source := f.Location(from)
	if err := f.inDir(filepath.Dir(target), func() error { return renameNew(source, target) }); err != nil {
		return err
	}
	if err := syncDir(filepath.Dir(target)); err != nil {
		return err
	}
	f.prune(filepath.Dir(source))
	return nil
}

// linkNew renames without replacing, where the system has no call for that.
func linkNew(from, to string) error {
	err := os.Link(from, to)
	if err == nil {
		return os.Remove(from)
	}
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Without hard links, only the dataset's lock keeps the name free.
	if _, err := os.Lstat(to); err == nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
	}
	return os.Rename(from, to)
}

func (f *folder) Remove(ctx context.Context, name string) error {
	file, err := f.path(ctx, name)
	if err != nil {
		return err
	}
	return f.remove(file)
}

func (f *folder) remove(file string) error {
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.prune(filepath.Dir(file))
	return nil
}

// Sweep looks beside each name too, since a temporary file does not tell whose it is.
func (f *folder) Sweep(ctx context.Context, names ...string) error {
	below := map[string]bool{} // false for a folder of which only the files count
	for _, name := range names {
		below[name], below[path.Dir(name)] = true, below[path.Dir(name)]
	}
	for dir, deep := range below {
		err := filepath.WalkDir(f.Location(dir)+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			case err != nil:
				return err
			case entry.IsDir() && !deep && filepath.Clean(file) != f.Location(dir):
				return fs.SkipDir
			case isTemp(entry.Name()):
				return f.remove(file)
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) Close() error { return nil }
