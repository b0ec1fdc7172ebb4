package store_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/store/storetest"
)

func TestS3(t *testing.T) {
	server := storetest.MinIO(t)
	via := func(t *testing.T, prefix string, decide func(int, *http.Request) storetest.Drop) (string, *storetest.Proxy) {
		proxy := storetest.NewProxy(t, server.Address, decide)
		return server.Bucket + "/" + prefix + "?endpoint=http://" + proxy.Address, proxy
	}
	t.Run("conformance", func(t *testing.T) { conform(t, server.Bucket+"/plain") })

	t.Run("dropped connections", func(t *testing.T) {
		location, proxy := via(t, "dropped", storetest.DropEvery(3))
		conform(t, location)
		if proxy.Dropped.Load() < 20 {
			t.Errorf("only %d were dropped", proxy.Dropped.Load())
		}
	})

	t.Run("every write loses its first reply", func(t *testing.T) {
		var writes atomic.Int64
		location, _ := via(t, "lost", func(_ int, r *http.Request) storetest.Drop {
			if r.Header.Get("If-None-Match") != "" && writes.Add(1)%2 == 1 {
				return storetest.DropReply
			}
			return storetest.Pass
		})
		s := open(t, location)
		put(t, s, "small", "text")
		put(t, s, "large", large()[:store.PartSize+1])
		must(t, s.Move(t.Context(), "small", "moved"))
		wantNames(t, s, "", "large", "moved")
		unlock, err := s.Lock(t.Context())
		must(t, err)
		must(t, unlock())
	})

	t.Run("reads are few and pinned", func(t *testing.T) {
		location, proxy := via(t, "reads", func(int, *http.Request) storetest.Drop { return storetest.Pass })
		s := open(t, location)
		put(t, s, "a", large())
		object, err := s.Open(t.Context(), "a")
		must(t, err)
		defer object.Close()
		before := proxy.Requests.Load()
		readInPieces(t, object, large())
		if got, want := proxy.Requests.Load()-before, int64(len(large())/store.BlockSize+1); got != want {
			t.Errorf("%d requests, want %d", got, want)
		}
		stale, err := s.Open(t.Context(), "a")
		must(t, err)
		defer stale.Close()
		must(t, store.WriteAll(t.Context(), s, "a", store.Replace, []byte("new")))
		if _, err := stale.ReadAt(make([]byte, 1), 0); err == nil || !strings.Contains(err.Error(), "changed") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a holder that is cut off loses its lock and stops", func(t *testing.T) {
		var cut atomic.Bool
		location, _ := via(t, "lease", func(int, *http.Request) storetest.Drop {
			if cut.Load() {
				return storetest.DropRequest
			}
			return storetest.Pass
		})
		loser, winner := open(t, location), open(t, server.Bucket+"/lease")
		unlockLoser, err := loser.Lock(t.Context())
		must(t, err)
		cut.Store(true)
		_, err = loser.Stat(t.Context(), "a")
		if err == nil || errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a dead connection gives %v", err)
		}
		unlockWinner, err := winner.Lock(t.Context())
		must(t, err)
		put(t, winner, "a", "A")
		cut.Store(false)
		wantIs(t, store.WriteAll(t.Context(), loser, "b", store.New, nil), store.ErrLocked)
		wantIs(t, loser.Remove(t.Context(), "a"), store.ErrLocked)
		wantIs(t, unlockLoser(), store.ErrLocked)
		wantNames(t, winner, "", "a")
		must(t, unlockWinner())
	})

	t.Run("sweep", func(t *testing.T) { // MinIO lists uploads only for a whole bucket
		checkSweep(t, open(t, server.Bucket), open(t, server.Bucket))
	})

	t.Run("refusals", func(t *testing.T) {
		for _, err := range open(t, "s3://absent").List(t.Context(), "") {
			if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "NoSuchBucket") {
				t.Errorf("a missing bucket gives %v", err)
			}
		}
		t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
		err := store.WriteAll(t.Context(), open(t, server.Bucket), "a", store.New, nil)
		wantIs(t, err, fs.ErrPermission)
		if text := err.Error(); strings.Contains(text, "hunter2") || !strings.Contains(text, "s3://test/a") {
			t.Error(text)
		}
	})
}

// MinIO has one region and long pages, and never reports an error with status 200, as AWS may.
func TestS3Replies(t *testing.T) {
	var completions atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		const page = "<ListBucketResult><Contents><Key>%s</Key></Contents>%s</ListBucketResult>"
		switch query := r.URL.Query(); {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		case query.Has("continuation-token"):
			fmt.Fprintf(w, page, "b", "")
		case query.Has("list-type"):
			fmt.Fprintf(w, page, "a", "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>")
		case query.Has("uploads"):
			fmt.Fprint(w, "<R><UploadId>1</UploadId></R>")
		case r.Method == http.MethodPost:
			completions.Add(1)
			fmt.Fprint(w, "  <Error><Code>InternalError</Code></Error>")
		}
	}))
	defer server.Close()
	storetest.UseS3(t, server.Listener.Addr().String())
	s := open(t, "s3://bucket")
	wantNames(t, s, "", "a", "b")
	if err := store.WriteAll(t.Context(), s, "c", store.New, make([]byte, store.PartSize+1)); err == nil || completions.Load() < 2 {
		t.Errorf("got %v after %d attempts", err, completions.Load())
	}
}

func TestAzureKeepsItsTokenOutOfErrors(t *testing.T) {
	var query atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		query.Store(r.URL.RawQuery)
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "BlobEndpoint="+server.URL+";SharedAccessSignature=sv=1&sig=hunter2")
	_, err := open(t, "az://box/p").Stat(t.Context(), "a")
	if err == nil || strings.Contains(err.Error(), "hunter2") || query.Load() != "sv=1&sig=hunter2" {
		t.Errorf("sent %q, got %v", query.Load(), err)
	}
}
