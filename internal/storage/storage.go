// Package storage is the one door to input, output and the home.
//
// A location is an absolute local path, or a URL whose scheme names a store.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/troupe-mr/troupe/messages"
)

// Info describes a file or a directory.
type Info struct {
	Name string
	Dir  bool
	// Link says that the name is a symbolic link; the rest describes its target.
	Link bool
	// Special says that this is a pipe, a device or a link to nothing.
	Special  bool
	Size     int64
	Modified time.Time
	// Version differs after the file has changed.
	Version string
	// Volume differs between file systems, across which nothing can be renamed.
	Volume uint64
}

// A File is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
	// Stat describes the file as it is now.
	Stat() (Info, error)
}

// A Foreseer is a File for which each range is a request, and which can be told how far the reads from an offset will go.
type Foreseer interface{ Foresee(offset, end int64) }

// A Writer writes a new file.
type Writer interface {
	io.Writer
	// Close makes the file's content durable.
	Close() error
	// Abandon gives up on the file; it does nothing after Close.
	Abandon()
}

// A Store is what every storage can do, an object store included.
// Errors for what is missing or already there match fs.ErrNotExist and fs.ErrExist.
type Store interface {
	Stat(ctx context.Context, location string) (Info, error)
	// List returns a directory's entries in order of name.
	List(ctx context.Context, dir string) ([]Info, error)
	Open(ctx context.Context, location string) (File, error)
	// WriteNew makes a file appear whole and durable, unless the name is taken.
	WriteNew(ctx context.Context, location string, content io.ReadSeeker) error
	MkdirAll(ctx context.Context, dir string) error
	RemoveAll(ctx context.Context, location string) error
	// Real resolves symbolic links. The location need not exist.
	Real(ctx context.Context, location string) (string, error)
}

// A Tree is a Store with true directories and an atomic rename.
type Tree interface {
	Store
	// Create starts a file in a directory that exists.
	Create(ctx context.Context, location string) (Writer, error)
	// Mkdir fails if the directory exists, or its parent does not.
	Mkdir(ctx context.Context, dir string) error
	// Rename never replaces a directory that holds anything.
	Rename(ctx context.Context, from, to string) error
	// RemoveEmpty removes a directory only if it holds nothing.
	RemoveEmpty(ctx context.Context, dir string) error
	// SyncDir makes a directory's entries durable.
	SyncDir(ctx context.Context, dir string) error
}

// A Bucket is a Store without renames, where a file can be uploaded first and made visible later.
type Bucket interface {
	Store
	// Upload starts a file. Once the writer has been closed, the upload is ready to be completed.
	Upload(ctx context.Context, location string, upload *messages.Upload) (Writer, error)
	// Complete makes an upload visible. It may be repeated.
	Complete(ctx context.Context, upload *messages.Upload) error
	// AbortUploads discards the unfinished uploads whose locations start with prefix.
	AbortUploads(ctx context.Context, prefix string) error
}

// CommittingFile stands in a directory of a Bucket while a job replaces what it holds.
const CommittingFile = "_COMMITTING"

var scheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)`)

// stores keeps a client for each bucket and name node, so that connections are reused.
var stores = struct {
	sync.Mutex
	byRoot map[string]Store
}{byRoot: map[string]Store{"": Local{}}}

// For returns the store that holds a location.
func For(location string) (store Store, err error) {
	root, _ := cutRoot(location)
	stores.Lock()
	defer stores.Unlock()
	if store := stores.byRoot[root]; store != nil {
		return store, nil
	}
	m := scheme.FindStringSubmatch(location)
	switch m[1] {
	case "s3":
		store, err = openS3(m[2])
	case "hdfs":
		store, err = openHDFS(m[0], m[2])
	default:
		err = fmt.Errorf("there is no storage for %s://; use a local path, file://, s3:// or hdfs://", m[1])
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	stores.byRoot[m[0]] = store
	return store, nil
}

// Use has For return a store for a location and all others of its bucket or file system. Tests inject faults with it.
func Use(location string, store Store) {
	root, _ := cutRoot(location)
	stores.Lock()
	defer stores.Unlock()
	stores.byRoot[root] = store
}

// Resolve turns a path or URL, as a user types it, into a location.
func Resolve(name string) (string, error) {
	if name == "" {
		return "", errors.New("a path is empty; name a file or a directory")
	}
	if rest, ok := strings.CutPrefix(name, "file://"); ok {
		name = rest
	} else if strings.HasPrefix(name, "file:/") { // as Hadoop prints it
		name = name[len("file:"):]
	} else if rest, ok := strings.CutPrefix(name, "s3a://"); ok { // Hadoop's name for it
		name = "s3://" + rest
	}
	if root, rest := cutRoot(name); root != "" {
		return root + path.Clean("/"+rest), nil
	}
	return filepath.Abs(name)
}

// IsLocal reports whether a location is on this machine's file system.
func IsLocal(location string) bool { return !scheme.MatchString(location) }

func cutRoot(location string) (root, rest string) {
	root = scheme.FindString(location)
	return root, location[len(root):]
}

// Join appends names to a location.
func Join(location string, names ...string) string {
	root, rest := cutRoot(location)
	return root + path.Join(append([]string{"/", rest}, names...)...)
}

// Parent returns the directory that holds a location.
func Parent(location string) string { return Join(location, "..") }

// Holds reports whether inner is dir, or lies below it.
func Holds(dir, inner string) bool {
	return dir == inner || strings.HasPrefix(inner, strings.TrimSuffix(dir, "/")+"/")
}
