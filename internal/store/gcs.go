package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2/google"
)

// statusResume is how Cloud Storage accepts a part that is not the last.
const statusResume = 308

// gcs speaks the few calls of Cloud Storage's JSON interface that a Store needs.
type gcs struct {
	client *client
	base   string
	bucket string
}

func connectGCS(ctx context.Context, c *client, bucket string, set settings) (service, error) {
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	base, err := parseEndpoint(cmp.Or(set["endpoint"], emulator, "storage.googleapis.com"))
	if err != nil {
		return nil, err
	}
	if emulator == "" && set["anonymous"] != "true" {
		if base.Scheme != "https" {
			return nil, errors.New("an endpoint without https needs ?anonymous=true")
		}
		const advice = "no Google credentials; run gcloud auth application-default login, set GOOGLE_APPLICATION_CREDENTIALS, " +
			"or add ?anonymous=true for a public bucket (%s)"
		tokens, err := google.DefaultTokenSource(context.WithoutCancel(ctx), "https://www.googleapis.com/auth/devstorage.read_write")
		if err != nil {
			return nil, fmt.Errorf(advice, err.Error())
		}
		c.authorize = func(r *http.Request, _ []byte) error {
			token, err := tokens.Token()
			if err != nil {
				return fmt.Errorf(advice, err.Error())
			}
			token.SetAuthHeader(r)
			return nil
		}
	}
	return &gcs{client: c, base: base.String(), bucket: bucket}, nil
}

type gcsObject struct {
	Name       string            `json:"name"`
	Size       int64             `json:"size,string,omitempty"`
	Updated    time.Time         `json:"updated,omitzero"`
	Generation string            `json:"generation,omitempty"`
	Metadata   map[string]string `json:"metadata,omitempty"`
}

func (g *gcs) path(key string) string {
	return "/b/" + g.bucket + "/o/" + strings.ReplaceAll(escapePath(key), "/", "%2F")
}

func (g *gcs) objectURL(key string) string { return g.base + "/storage/v1" + g.path(key) }

// describe returns the metadata and the query with which a target is written.
func describe(to target) ([]byte, url.Values) {
	metadata, _ := json.Marshal(gcsObject{Name: to.key, Metadata: map[string]string{stampKey: to.stamp}})
	query := url.Values{}
	if to.ifAbsent || to.ifVersion != "" {
		query.Set("ifGenerationMatch", cmp.Or(to.ifVersion, "0"))
	}
	return metadata, query
}

func (g *gcs) uploadURL(kind string, query url.Values) string {
	query.Set("uploadType", kind)
	return g.base + "/upload/storage/v1/b/" + g.bucket + "/o?" + query.Encode()
}

func jsonHeader() http.Header { return http.Header{"Content-Type": {"application/json"}} }

func (g *gcs) head(ctx context.Context, key string) (objectState, error) {
	var object gcsObject
	answer, err := g.client.decode(ctx, request{method: http.MethodGet, url: g.objectURL(key)}, json.Unmarshal, &object)
	return objectState{object.Size, object.Updated, headerTime(answer.header, "Date"), object.Generation, object.Metadata[stampKey]}, err
}

func (g *gcs) list(ctx context.Context, prefix, token string) ([]Info, string, error) {
	query := url.Values{"prefix": {prefix}, "fields": {"nextPageToken,items(name,size,updated)"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	var result struct {
		Items         []gcsObject
		NextPageToken string
	}
	r := request{method: http.MethodGet, url: g.base + "/storage/v1/b/" + g.bucket + "/o?" + query.Encode()}
	_, err := g.client.decode(ctx, r, json.Unmarshal, &result)
	page := make([]Info, len(result.Items))
	for i, object := range result.Items {
		page[i] = Info{object.Name, object.Size, object.Updated}
	}
	return page, result.NextPageToken, err
}

func (g *gcs) get(ctx context.Context, key, version string, p []byte, off int64) error {
	// Without this header, an object stored with Content-Encoding: gzip is inflated and the range ignored.
	header := http.Header{"Accept-Encoding": {"gzip"}}
	address := g.objectURL(key) + "?alt=media&generation=" + url.QueryEscape(version)
	_, err := g.client.do(ctx, request{method: http.MethodGet, url: address, header: header, into: p, offset: off})
	return err
}

func (g *gcs) put(ctx context.Context, to target, data []byte) (string, error) {
	metadata, query := describe(to)
	boundary := "part-" + strings.ToLower(to.stamp) // random, and in a case that the data does not hold
	body := slices.Concat(
		[]byte("--"+boundary+"\r\nContent-Type: application/json\r\n\r\n"), metadata,
		[]byte("\r\n--"+boundary+"\r\nContent-Type: application/octet-stream\r\n\r\n"), data,
		[]byte("\r\n--"+boundary+"--\r\n"))
	header := http.Header{"Content-Type": {"multipart/related; boundary=" + boundary}}
	var object gcsObject
	_, err := g.client.decode(ctx, request{method: http.MethodPost, url: g.uploadURL("multipart", query), header: header, body: body}, json.Unmarshal, &object)
	return object.Generation, err
}

func (g *gcs) copy(ctx context.Context, from string, _ objectState, to target) error {
	metadata, query := describe(to)
	for {
		var result struct {
			Done         bool
			RewriteToken string
		}
		address := g.objectURL(from) + "/rewriteTo" + g.path(to.key) + "?" + query.Encode()
		_, err := g.client.decode(ctx, request{method: http.MethodPost, url: address, header: jsonHeader(), body: metadata, slow: true}, json.Unmarshal, &result)
		if err != nil || result.Done {
			return err
		}
		if result.RewriteToken == "" {
			return errors.New("the copy was neither finished nor left to be continued")
		}
		query.Set("rewriteToken", result.RewriteToken)
	}
}

func (g *gcs) remove(ctx context.Context, key string) error {
	_, err := g.client.do(ctx, request{method: http.MethodDelete, url: g.objectURL(key)})
	return err
}

// sweep has nothing to do: unfinished uploads cost nothing, and expire after a week.
func (g *gcs) sweep(context.Context, string, func(string) bool) error { return nil }

type gcsUpload struct {
	client  *client
	session string
}

func (g *gcs) upload(ctx context.Context, to target) (upload, error) {
	metadata, query := describe(to)
	answer, err := g.client.do(ctx, request{method: http.MethodPost, url: g.uploadURL("resumable", query), header: jsonHeader(), body: metadata})
	if err != nil {
		return nil, err
	}
	return &gcsUpload{g.client, answer.header.Get("Location")}, nil
}

func (u *gcsUpload) ordered() bool { return true }

func (u *gcsUpload) send(ctx context.Context, p part) (string, error) {
	return "", u.sendOf(ctx, p, "*")
}

func (u *gcsUpload) finish(ctx context.Context, last part, _ []string) error {
	return u.sendOf(ctx, last, strconv.FormatInt(last.offset+int64(len(last.data)), 10))
}

// sendOf sends a part of an object whose size is total, or "*". The service may keep only some of it.
func (u *gcsUpload) sendOf(ctx context.Context, p part, total string) error {
	end := p.offset + int64(len(p.data))
	for from, stalls := p.offset, 0; stalls < maxAttempts; {
		header := http.Header{"Content-Range": {fmt.Sprintf("bytes %d-%d/%s", from, end-1, total)}}
		answer, err := u.client.do(ctx, request{method: http.MethodPut, url: u.session, header: header, body: p.data[from-p.offset:]})
		if err != nil || answer.status != statusResume {
			return err
		}
		lastKept := int64(-1)
		_, _ = fmt.Sscanf(answer.header.Get("Range"), "bytes=0-%d", &lastKept)
		switch kept := lastKept + 1; {
		case kept == end && total == "*":
			return nil
		case kept > from && kept < end:
			from = kept
		default:
			stalls++
		}
	}
	return errors.New("the service does not accept the rest of the upload")
}

func (u *gcsUpload) abort(ctx context.Context) {
	_, _ = u.client.do(ctx, request{method: http.MethodDelete, url: u.session})
}
