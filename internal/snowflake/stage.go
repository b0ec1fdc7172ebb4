package snowflake

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// stageOnlySchemes are Snowflake's own spellings. A dataset at one is not read.
var stageOnlySchemes = []string{"s3gov", "s3china", "gcs", "azure"}

// stageURL returns an object store's address as Snowflake spells it, without settings or credentials.
func stageURL(address string) (string, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	rest, _, _ = strings.Cut(rest, "?")
	bucket, key, _ := strings.Cut(rest, "/")
	bucket = bucket[strings.LastIndex(bucket, "@")+1:]
	if strings.Contains(bucket, ":") {
		return "", errors.New("a stage's address cannot have a port or a password: give the bucket, and --integration")
	}
	if scheme == "gs" {
		scheme = "gcs"
	}
	if scheme != "s3" && !slices.Contains(stageOnlySchemes, scheme) {
		shown := url.URL{Scheme: scheme, Host: bucket}
		return "", fmt.Errorf("a stage cannot be at %s: give s3://BUCKET/PATH, gs://BUCKET/PATH or "+
			"azure://ACCOUNT.blob.core.windows.net/CONTAINER/PATH", &shown)
	}
	return strings.TrimSuffix(scheme+"://"+bucket+"/"+key, "/") + "/", nil
}

// externalStage creates the stage at an address, and returns its name.
func (s *script) externalStage(address string) (string, error) {
	location, err := stageURL(address)
	if err != nil {
		return "", err
	}
	access := ""
	if s.Integration == "" {
		s.comment("A private bucket needs a storage integration: give --integration NAME.")
	} else {
		name, err := qualifiedName(s.Integration, 1)
		if err != nil {
			return "", err
		}
		access = " STORAGE_INTEGRATION = " + name[0]
	}
	if s.stage != "" {
		s.comment("If this stage exists, it must have this URL.")
	}
	// A name of its own for each address keeps an older stage from standing in for this one.
	stage := cmp.Or(s.stage, s.object("BULKSHRED_STAGE_"+digest(location)))
	s.statement("CREATE STAGE IF NOT EXISTS %s URL = %s%s", stage, literal(location), access)
	return stage, nil
}

// uploadFolder returns a place in a stage for one session's uploads. It has no files of earlier ones.
func (s *script) uploadFolder(name string) string {
	if s.stage != "" {
		s.statement("CREATE STAGE IF NOT EXISTS %s", s.stage)
		return s.stage + "/" + uniqueName("UPLOAD")
	}
	s.statement("CREATE OR REPLACE TEMPORARY STAGE %s", s.object(name))
	return s.object(name)
}

// uniqueName returns a name that nothing else has.
func uniqueName(purpose string) string {
	return "BULKSHRED_" + purpose + "_" + rand.Text()[:12]
}

func digest(text string) string {
	return fmt.Sprintf("%08X", crc32.ChecksumIEEE([]byte(text)))
}

// folderName returns a name for a table's folder in a stage that needs no escaping.
func folderName(table string) string {
	if isPlain(table) && !strings.Contains(table, "$") {
		return table
	}
	return "table-" + digest(table)
}

// at returns the SQL for a folder in a stage.
func at(folder string) string {
	if strings.ContainsFunc(folder, func(c rune) bool { return !isPlain("_"+string(c)) && c != '.' && c != '/' }) {
		return literal("@" + folder + "/")
	}
	return "@" + folder + "/"
}

// localPath returns an absolute path with forward slashes, as PUT wants it.
func localPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	return filepath.ToSlash(absolute), err
}

func (s *script) put(glob, folder, options string) {
	s.statement("PUT %s %s %s", literal("file://"+glob), at(folder), options)
}
