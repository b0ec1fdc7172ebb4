package store

import (
	"context"
	"errors"
	"time"
)

// service is one bucket of one cloud, through its REST interface. Keys are whole object names.
type service interface {
	head(ctx context.Context, key string) (objectState, error)
	// list returns a page of objects, by key, and the token of the next page or "".
	list(ctx context.Context, prefix, token string) (page []Info, next string, err error)
	// get fills p from that version of an object, or fails with errPrecondition or fs.ErrNotExist.
	get(ctx context.Context, key, version string, p []byte, off int64) error
	put(ctx context.Context, to target, data []byte) (version string, err error)
	// upload starts an object that is sent in parts.
	upload(ctx context.Context, to target) (upload, error)
	// copy copies within the service, or fails with errors.ErrUnsupported.
	copy(ctx context.Context, from string, state objectState, to target) error
	remove(ctx context.Context, key string) error
	// sweep ends those of the unfinished uploads below prefix that are ours.
	sweep(ctx context.Context, prefix string, ours func(key string) bool) error
}

// upload is an object being sent in parts, which are numbered from 0.
type upload interface {
	// ordered reports whether a part must arrive before the next is sent.
	ordered() bool
	send(ctx context.Context, p part) (receipt string, err error)
	// finish sends the last part, and makes the object appear.
	finish(ctx context.Context, last part, receipts []string) error
	abort(ctx context.Context)
}

type part struct {
	number int
	offset int64
	data   []byte
}

type objectState struct {
	size     int64
	modified time.Time
	now      time.Time // by the service's clock
	version  string
	stamp    string
}

// target is an object to write. A write whose condition does not hold fails with errPrecondition.
type target struct {
	key       string
	ifAbsent  bool
	ifVersion string
	// stamp is a random text stored with the object. If a reply is lost and the repeated request is
	// refused, the stamp shows whether the first one got through.
	stamp string
}

// stampKey is the stamp's name in an object's metadata.
const stampKey = "bulkshredstamp"

var errPrecondition = errors.New("the object is not in the expected state")
