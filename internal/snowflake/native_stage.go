package snowflake

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/store"
)

func (n *native) sources() []string {
	if len(n.XML) == 0 {
		return []string{defaultXML}
	}
	return n.XML
}

// stageXML makes the XML visible in a stage, and returns the COPY statement for it.
func (n *native) stageXML() (string, error) {
	sources := n.sources()
	format := n.object("BULKSHRED_XML")
	n.statement("CREATE OR REPLACE TEMPORARY FILE FORMAT %s\n"+
		"  TYPE = XML DISABLE_AUTO_CONVERT = TRUE STRIP_OUTER_ELEMENT = %s PRESERVE_SPACE = %s",
		format, boolean(n.Flat), boolean(n.keepSpace))
	n.statement("CREATE OR REPLACE TEMPORARY TABLE %s (FILE_NAME VARCHAR, FILE_ROW NUMBER(38,0), DOC VARIANT)", n.documents())
	stage := n.uploadXML
	if slices.ContainsFunc(sources, store.IsURL) {
		stage = n.addressXML
	}
	folder, which, err := stage(sources)
	return fmt.Sprintf("COPY INTO %s (FILE_NAME, FILE_ROW, DOC)\n"+
		"  FROM (SELECT METADATA$FILENAME, METADATA$FILE_ROW_NUMBER, $1 FROM %s)%s\n"+
		"  FILE_FORMAT = (FORMAT_NAME = %s) ON_ERROR = ABORT_STATEMENT",
		n.documents(), at(folder), which, literal(format)), err
}

func boolean(b bool) string { return strings.ToUpper(fmt.Sprint(b)) }

func (n *native) addressXML(sources []string) (folder, which string, err error) {
	address, _, _ := strings.Cut(sources[0], "?")
	if len(sources) > 1 || strings.Contains(address, "*") {
		return "", "", errors.New("XML in an object store must be given as one folder or one file")
	}
	which = "\n  PATTERN = '.*[.]xml([.][a-z0-9]+)?'"
	if dir, file := path.Split(address); strings.Contains(file, ".") && !strings.HasSuffix(dir, "://") {
		address, which = dir, "\n  FILES = ("+literal(file)+")"
	}
	folder, err = n.externalStage(address)
	return folder, which, err
}

// uploadXML gives each local folder its own in the stage, since PUT keeps only a file's name.
func (n *native) uploadXML(sources []string) (folder, which string, err error) {
	var globs []string
	for _, source := range sources {
		more, err := xmlGlobs(source)
		if err != nil {
			return "", "", err
		}
		globs = append(globs, more...)
	}
	folder = n.uploadFolder("BULKSHRED_XML_FILES")
	for i, glob := range globs {
		n.put(glob, fmt.Sprint(folder, "/", i+1), "AUTO_COMPRESS = TRUE OVERWRITE = TRUE")
	}
	return folder, "", nil
}

// xmlGlobs returns what PUT needs for a file, folder or glob; each result stays within one folder.
// The files need not exist yet.
func xmlGlobs(source string) ([]string, error) {
	const inFolder = "/*.xml*"
	full, err := localPath(source)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(source)
	if err != nil {
		dir, name := path.Split(full)
		switch {
		case strings.ContainsAny(filepath.Dir(source), "*?"):
			return nil, fmt.Errorf("%s: PUT would merge files of the same name from different folders; give the folders themselves", source)
		case strings.ContainsAny(name, ".*?"):
			return []string{noGlob(dir) + name}, nil
		}
		return []string{noGlob(full) + inFolder}, nil
	}
	if !info.IsDir() {
		return []string{noGlob(full)}, nil
	}
	var globs []string
	err = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(entry.Name(), ".xml") {
			globs = append(globs, noGlob(path.Join(full, path.Dir(name)))+inFolder)
		}
		return err
	})
	if err == nil && len(globs) == 0 {
		err = fmt.Errorf("%s has no file with .xml in its name: give the files, or a glob", source)
	}
	slices.Sort(globs)
	return slices.Compact(globs), err
}
