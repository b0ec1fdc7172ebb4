package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
)

const s3MaxCopy = 5 << 30

// s3 speaks the few S3 calls that a Store needs. The AWS SDK finds credentials and signs.
type s3 struct {
	headerService
	bucket      string
	endpoint    *url.URL // nil for AWS itself
	pathStyle   bool
	region      atomic.Pointer[string]
	credentials aws.CredentialsProvider // nil for anonymous access
	signer      *v4.Signer
}

func connectS3(ctx context.Context, c *client, bucket string, set settings) (service, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(set["profile"]), config.WithRegion(set["region"]))
	if err != nil {
		return nil, fmt.Errorf("read the AWS configuration: %w", err)
	}
	s := &s3{bucket: bucket, signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })}
	// Only authorize knows the host, which changes if the bucket turns out to be in another region.
	s.headerService = headerService{client: c, base: "https://s3/", metaPrefix: "X-Amz-Meta-"}
	s.region.Store(new(cmp.Or(cfg.Region, "us-east-1")))
	if endpoint := cmp.Or(set["endpoint"], os.Getenv("AWS_ENDPOINT_URL_S3"), profileEndpoint(ctx, cfg)); endpoint != "" {
		if s.endpoint, err = parseEndpoint(endpoint); err != nil {
			return nil, err
		}
	}
	// A name with dots would not match the wildcard in the certificate.
	s.pathStyle = s.endpoint != nil || strings.ContainsAny(bucket, "._") || bucket != strings.ToLower(bucket)
	if style, ok := set["use_path_style"]; ok {
		s.pathStyle = style == "true"
	}
	if set["anonymous"] != "true" {
		s.credentials = cfg.Credentials
	}
	if configured, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok { // it holds AWS_CA_BUNDLE
		if tls := configured.GetTransport().TLSClientConfig; tls != nil {
			c.trust(tls.RootCAs)
		}
	}
	c.authorize, c.redirected = s.authorize, s.redirected
	return s, nil
}

func profileEndpoint(ctx context.Context, cfg aws.Config) string {
	for _, source := range cfg.ConfigSources {
		if shared, ok := source.(config.SharedConfig); ok && os.Getenv("AWS_ENDPOINT_URL") == "" {
			if endpoint, found, _ := shared.GetServiceBaseEndpoint(ctx, "S3"); found {
				return endpoint
			}
		}
	}
	return aws.ToString(cfg.BaseEndpoint)
}

// address points a request at the bucket.
func (s *s3) address(u *url.URL, region string) {
	endpoint := s.endpoint
	if endpoint == nil {
		endpoint = &url.URL{Scheme: "https", Host: "s3." + region + ".amazonaws.com"}
		if strings.HasPrefix(region, "cn-") {
			endpoint.Host += ".cn"
		}
	}
	u.Scheme, u.Host = endpoint.Scheme, endpoint.Host
	if s.pathStyle {
		u.Path = "/" + s.bucket + u.Path
	} else {
		u.Host = s.bucket + "." + u.Host
	}
	u.Path = endpoint.Path + u.Path
	u.RawPath = escapePath(u.Path)
}

func (s *s3) authorize(r *http.Request, body []byte) error {
	region := *s.region.Load()
	s.address(r.URL, region)
	r.Host = r.URL.Host
	if s.credentials == nil {
		return nil
	}
	credentials, err := s.credentials.Retrieve(r.Context())
	if err != nil {
		// A credential process's error quotes its output.
		why, _, _ := strings.Cut(err.Error(), "failed to parse process output")
		return fmt.Errorf("no AWS credentials; set AWS_PROFILE or AWS_ACCESS_KEY_ID, or add ?anonymous=true for a public bucket (%s)", why)
	}
	sum := sha256.Sum256(body)
	digest := hex.EncodeToString(sum[:])
	r.Header.Set("X-Amz-Content-Sha256", digest)
	return s.signer.SignHTTP(r.Context(), credentials, r, digest, "s3", region, time.Now())
}

func (s *s3) redirected(r *http.Response) bool {
	region := r.Header.Get("X-Amz-Bucket-Region")
	if !bucketName.MatchString(region) || strings.Contains(region, ".") {
		return false
	}
	return *s.region.Swap(&region) != region || r.StatusCode == http.StatusMovedPermanently
}

func (s *s3) list(ctx context.Context, prefix, token string) ([]Info, string, error) {
	query := url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {prefix}}
	if token != "" {
		query.Set("continuation-token", token)
	}
	var result struct {
		XMLName                             xml.Name `xml:"ListBucketResult"`
		EncodingType, NextContinuationToken string
		IsTruncated                         bool
		Contents                            []struct {
			Key          string
			Size         int64
			LastModified time.Time
		}
	}
	_, err := s.client.decode(ctx, request{method: http.MethodGet, url: s.url("", query)}, xml.Unmarshal, &result)
	if err != nil {
		return nil, "", err
	}
	if result.IsTruncated && result.NextContinuationToken == "" {
		return nil, "", errors.New("the service cut the list short, and does not support ListObjectsV2")
	}
	page := make([]Info, len(result.Contents))
	for i, object := range result.Contents {
		if result.EncodingType == "url" {
			if object.Key, err = url.QueryUnescape(object.Key); err != nil {
				return nil, "", err
			}
		}
		page[i] = Info{object.Key, object.Size, object.LastModified}
	}
	return page, result.NextContinuationToken, nil
}

func (s *s3) put(ctx context.Context, to target, data []byte) (string, error) {
	return s.putWith(ctx, to, s.writeHeader(to), data)
}

func (s *s3) copy(ctx context.Context, from string, state objectState, to target) error {
	if state.size > s3MaxCopy {
		return errors.ErrUnsupported
	}
	header := s.writeHeader(to)
	header.Set("X-Amz-Copy-Source", escapePath("/"+s.bucket+"/"+from))
	header.Set("X-Amz-Metadata-Directive", "REPLACE")
	_, err := s.client.decode(ctx, request{method: http.MethodPut, url: s.url(to.key, nil), header: header, slow: true}, xml.Unmarshal, new(struct{}))
	if e, ok := errors.AsType[*serviceError](err); ok && e.status == http.StatusNotImplemented {
		return errors.ErrUnsupported
	}
	return err
}

type s3Upload struct {
	*s3
	to target
	id string
}

func (s *s3) upload(ctx context.Context, to target) (upload, error) {
	var result struct {
		ID string `xml:"UploadId"`
	}
	r := request{method: http.MethodPost, url: s.url(to.key, url.Values{"uploads": {""}}), header: s.writeHeader(target{stamp: to.stamp})}
	if _, err := s.client.decode(ctx, r, xml.Unmarshal, &result); err != nil {
		return nil, err
	}
	return &s3Upload{s, to, result.ID}, nil
}

func (u *s3Upload) ordered() bool { return false }

func (u *s3Upload) send(ctx context.Context, p part) (string, error) {
	query := url.Values{"uploadId": {u.id}, "partNumber": {strconv.Itoa(p.number + 1)}}
	answer, err := u.client.do(ctx, request{method: http.MethodPut, url: u.url(u.to.key, query), body: p.data})
	return answer.header.Get("ETag"), err
}

func (u *s3Upload) finish(ctx context.Context, last part, receipts []string) error {
	receipt, err := u.send(ctx, last)
	if err != nil {
		return err
	}
	type sentPart struct {
		PartNumber int
		ETag       string
	}
	var list struct {
		XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ CompleteMultipartUpload"`
		Part    []sentPart
	}
	for i, etag := range append(receipts, receipt) {
		list.Part = append(list.Part, sentPart{i + 1, etag})
	}
	body, err := xml.Marshal(list)
	if err != nil {
		return err
	}
	r := request{method: http.MethodPost, url: u.url(u.to.key, url.Values{"uploadId": {u.id}}), header: conditions(u.to), body: body, slow: true}
	_, err = u.client.decode(ctx, r, xml.Unmarshal, new(struct{}))
	return err
}

func (u *s3Upload) abort(ctx context.Context) { _ = u.abortUpload(ctx, u.to.key, u.id) }

func (s *s3) abortUpload(ctx context.Context, key, id string) error {
	_, err := s.client.do(ctx, request{method: http.MethodDelete, url: s.url(key, url.Values{"uploadId": {id}})})
	return err
}

// sweep takes it for no error if the credentials do not allow it, since unfinished uploads are invisible.
func (s *s3) sweep(ctx context.Context, prefix string, ours func(string) bool) error {
	query := url.Values{"uploads": {""}, "prefix": {prefix}}
	for {
		var result struct {
			IsTruncated   bool
			NextKeyMarker string
			NextID        string `xml:"NextUploadIdMarker"`
			Upload        []struct {
				Key string
				ID  string `xml:"UploadId"`
			}
		}
		_, err := s.client.decode(ctx, request{method: http.MethodGet, url: s.url("", query)}, xml.Unmarshal, &result)
		for _, u := range result.Upload {
			if err == nil && ours(u.Key) {
				if err = s.abortUpload(ctx, u.Key, u.ID); errors.Is(err, fs.ErrNotExist) {
					err = nil
				}
			}
		}
		if e, refused := errors.AsType[*serviceError](err); refused && e.Code != "NoSuchBucket" {
			return nil
		}
		if err != nil || !result.IsTruncated {
			return err
		}
		query.Set("key-marker", result.NextKeyMarker)
		query.Set("upload-id-marker", result.NextID)
	}
}
