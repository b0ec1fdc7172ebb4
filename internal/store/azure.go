package store

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

const azureVersion = "2021-12-02"

// azure speaks the few Blob Storage calls that a Store needs. A bucket is a container.
type azure struct{ headerService }

func connectAzure(_ context.Context, c *client, container string, set settings) (service, error) {
	connection := map[string]string{}
	for field := range strings.SplitSeq(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		connection[strings.ToLower(name)] = value
	}
	if named := set["storage_account"]; named != "" && named != cmp.Or(connection["accountname"], named) {
		clear(connection) // it is for another account
	}
	account := cmp.Or(set["storage_account"], connection["accountname"], os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"))
	key, sas := connection["accountkey"], connection["sharedaccesssignature"]
	if key == "" && sas == "" {
		key, sas = cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY")), os.Getenv("AZURE_STORAGE_SAS_TOKEN")
	}
	endpoint := cmp.Or(set["endpoint"], connection["blobendpoint"], os.Getenv("AZURE_STORAGE_SERVICE_ENDPOINT"))
	if !bucketName.MatchString(account) && (endpoint == "" || key != "") {
		return nil, errors.New("no storage account; set AZURE_STORAGE_ACCOUNT, or add ?storage_account=NAME")
	}
	base, err := parseEndpoint(cmp.Or(endpoint, account+".blob."+cmp.Or(connection["endpointsuffix"], "core.windows.net")))
	if err != nil {
		return nil, err
	}
	sign := func(*http.Request) error { return nil }
	switch {
	case set["anonymous"] == "true":
	case key != "":
		secret, err := base64.StdEncoding.DecodeString(key)
		if err != nil {
			return nil, errors.New("the storage account's key is not base64")
		}
		sign = func(r *http.Request) error { return signSharedKey(r, account, secret) }
	case sas != "":
		sign = sasToken(strings.TrimPrefix(sas, "?")).sign
	case base.Scheme != "https":
		return nil, errors.New("an endpoint without https needs an account key or a SAS token")
	default:
		credential, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return nil, err
		}
		sign = (&azureTokens{credential: credential}).sign
	}
	c.authorize = func(r *http.Request, _ []byte) error {
		r.Header.Set("X-Ms-Version", azureVersion)
		r.Header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
		return sign(r)
	}
	return &azure{headerService{client: c, base: base.String() + "/" + container + "/", metaPrefix: "X-Ms-Meta-"}}, nil
}

type sasToken string

func (t sasToken) sign(r *http.Request) error {
	r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+string(t), "&")
	return nil
}

// azureTokens keeps a token until it is about to expire, as some credentials run a program for each.
type azureTokens struct {
	credential azcore.TokenCredential
	mu         sync.Mutex
	token      azcore.AccessToken
}

func (t *azureTokens) sign(r *http.Request) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Until(t.token.ExpiresOn) < 2*time.Minute {
		t.token, err = t.credential.GetToken(r.Context(), policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
		if err != nil {
			return fmt.Errorf("no Azure credentials; run az login, set AZURE_STORAGE_KEY, or add ?anonymous=true for a public container (%s)", err.Error())
		}
	}
	r.Header.Set("Authorization", "Bearer "+t.token.Token)
	return nil
}

func signSharedKey(r *http.Request, account string, secret []byte) error {
	length := ""
	if r.ContentLength > 0 {
		length = strconv.FormatInt(r.ContentLength, 10)
	}
	h := r.Header.Get
	lines := []string{
		r.Method, h("Content-Encoding"), h("Content-Language"), length, h("Content-MD5"), h("Content-Type"), h("Date"),
		h("If-Modified-Since"), h("If-Match"), h("If-None-Match"), h("If-Unmodified-Since"), h("Range"),
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+h(name))
		}
	}
	lines = append(lines, "/"+account+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	mac := hmac.New(sha256.New, secret)
	_, err := mac.Write([]byte(strings.Join(lines, "\n")))
	r.Header.Set("Authorization", "SharedKey "+account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return err
}

func (a *azure) list(ctx context.Context, prefix, token string) ([]Info, string, error) {
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "include": {"metadata"}}
	for name, value := range map[string]string{"prefix": prefix, "marker": token} {
		if value != "" {
			query.Set(name, value)
		}
	}
	var result struct {
		XMLName    xml.Name `xml:"EnumerationResults"`
		NextMarker string
		Blobs      []struct {
			Name struct {
				Text    string `xml:",chardata"`
				Encoded bool   `xml:",attr"`
			}
			Size     int64  `xml:"Properties>Content-Length"`
			Modified string `xml:"Properties>Last-Modified"`
			Folder   string `xml:"Metadata>hdi_isfolder"`
		} `xml:"Blobs>Blob"`
	}
	r := request{method: http.MethodGet, url: strings.Replace(a.url("", query), "/?", "?", 1)}
	if _, err := a.client.decode(ctx, r, xml.Unmarshal, &result); err != nil {
		return nil, "", err
	}
	var page []Info
	for _, blob := range result.Blobs {
		name := blob.Name.Text
		if unescaped, err := url.PathUnescape(name); blob.Name.Encoded && err == nil {
			name = unescaped
		}
		if !strings.EqualFold(blob.Folder, "true") {
			modified, _ := http.ParseTime(blob.Modified)
			page = append(page, Info{name, blob.Size, modified})
		}
	}
	return page, result.NextMarker, nil
}

func (a *azure) put(ctx context.Context, to target, data []byte) (string, error) {
	header := a.writeHeader(to)
	header.Set("X-Ms-Blob-Type", "BlockBlob")
	return a.putWith(ctx, to, header, data)
}

// copy is left to the caller: Azure's own shows the new blob before it is whole.
func (a *azure) copy(context.Context, string, objectState, target) error {
	return errors.ErrUnsupported
}

// sweep has nothing to do: Azure drops uncommitted blocks after a week.
func (a *azure) sweep(context.Context, string, func(string) bool) error { return nil }

type azureUpload struct {
	*azure
	to target
}

func (a *azure) upload(_ context.Context, to target) (upload, error) { return &azureUpload{a, to}, nil }

func (u *azureUpload) ordered() bool { return false }

func (u *azureUpload) send(ctx context.Context, p part) (string, error) {
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.24s%06d", u.to.stamp, p.number)) // all of one length
	_, err := u.client.do(ctx, request{method: http.MethodPut, url: u.url(u.to.key, url.Values{"comp": {"block"}, "blockid": {id}}), body: p.data})
	return id, err
}

func (u *azureUpload) finish(ctx context.Context, last part, receipts []string) error {
	id, err := u.send(ctx, last)
	if err != nil {
		return err
	}
	body := xml.Header + "<BlockList><Latest>" + strings.Join(append(receipts, id), "</Latest><Latest>") + "</Latest></BlockList>"
	address := u.url(u.to.key, url.Values{"comp": {"blocklist"}})
	_, err = u.client.do(ctx, request{method: http.MethodPut, url: address, header: u.writeHeader(u.to), body: []byte(body), slow: true})
	return err
}

func (u *azureUpload) abort(context.Context) {}
