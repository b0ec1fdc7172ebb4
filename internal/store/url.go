package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var bucketName = regexp.MustCompile(`^[\w$][\w.-]*$`)

// LocationError is a path or URL that cannot name a store.
type LocationError string

func (e LocationError) Error() string { return string(e) }

// openBucket never quotes a part of the location that it has not checked, as that may be a secret.
func openBucket(ctx context.Context, location string) (Store, error) {
	location, query := SplitQuery(location)
	scheme, rest, _ := strings.Cut(location, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	var connect func(context.Context, *client, string, settings) (service, error)
	known := []string{"endpoint", "anonymous"}
	switch strings.ToLower(scheme) {
	case "s3", "s3a":
		connect, known = connectS3, append(known, "region", "profile", "use_path_style")
	case "gs", "gcs":
		connect = connectGCS
	case "az", "azblob":
		connect, known = connectAzure, append(known, "storage_account")
	default:
		return nil, LocationError(scheme + ":// is not supported; use a path, s3://, gs:// or az://, or pipe the data in")
	}
	if !bucketName.MatchString(name) {
		return nil, LocationError(scheme + ":// must be followed by a bucket's name; credentials belong in the environment")
	}
	b := &bucket{client: newClient(), url: scheme + "://" + name, sending: make(chan struct{}, partsInFlight)}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		b.prefix = prefix + "/"
	}
	b.client.guard = b.checkLease
	set, err := parseSettings(query, known)
	if err != nil {
		return nil, LocationError(b.url + ": " + err.Error())
	}
	if b.service, err = connect(ctx, b.client, name, set); err != nil {
		return nil, fmt.Errorf("%s: %w", b.url, err)
	}
	return b, nil
}

// settings is a URL's query.
type settings map[string]string

func parseSettings(query string, known []string) (settings, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("the settings after ? are malformed; write them as name=value&name=value")
	}
	set := settings{}
	for name := range values {
		value := values.Get(name)
		switch {
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("the setting %q is not one of %s; credentials belong in the environment", name, strings.Join(known, ", "))
		case (name == "anonymous" || name == "use_path_style") && value != "true" && value != "false":
			return nil, fmt.Errorf("the setting %s must be true or false", name)
		}
		set[name] = value
	}
	return set, nil
}

func parseEndpoint(endpoint string) (*url.URL, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(strings.TrimRight(endpoint, "/"))
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, LocationError("the endpoint must look like https://host:port, with no credentials or query")
	}
	return u, nil
}

// IsURL reports whether location has the form scheme://..., and so is not a path.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\. `)
}

// SplitQuery cuts a URL before its settings, as in s3://bucket/name?region=x. A question mark that
// no setting follows is part of the name. A path is returned as it is.
func SplitQuery(location string) (url, query string) {
	if !IsURL(location) {
		return location, ""
	}
	for at := 0; ; {
		next := strings.IndexByte(location[at:], '?')
		if next < 0 {
			return location, ""
		}
		at += next + 1
		if key, _, found := strings.Cut(location[at:], "="); found && key != "" && !strings.ContainsAny(key, "/?*.") {
			return location[:at-1], location[at:]
		}
	}
}
