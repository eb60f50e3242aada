// Package bugreport packs what is known of a cluster into one archive for a bug report. It reads no
// credential, and blanks what looks like one in the rest.
package bugreport

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/sys/version"
)

const blank = "[removed]"

var secrets = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`), blank},
	{regexp.MustCompile(`AGE-SECRET-KEY-[A-Z0-9-]+|eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+`), blank},
	{regexp.MustCompile(`(://[^/\s:@"]*:)[^/\s@"]+@`), "${1}" + blank + "@"},
	{regexp.MustCompile(`(?i)((?:[?&]|\\u0026)[\w-]*(?:secret|signature|sig|credential|password|token)[\w-]*=)[^&\s"\\]+`), "${1}" + blank},
}

// Scrub blanks private keys, tokens, and credentials in URLs.
func Scrub(data []byte) []byte {
	for _, secret := range secrets {
		data = secret.pattern.ReplaceAll(data, []byte(secret.replacement))
	}
	return data
}

// Collect gathers what it can. What it cannot is listed in missing.txt, since the reports that matter
// most are those of broken clusters.
func Collect(ctx context.Context, handle cluster.Handle, now time.Time) cluster.Evidence {
	files, missing := handle.Evidence(ctx)
	files["version.txt"] = fmt.Appendf(nil, "quorate %s, %s, %s/%s, at %s\n", version.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH, now.UTC().Format(time.RFC3339))
	add := func(name string, encoded []byte, err error) {
		if files[name] = encoded; err != nil {
			missing = errors.Join(missing, fmt.Errorf("%s: %w", name, err))
			delete(files, name)
		}
	}
	if document, err := handle.Get(ctx); err != nil {
		add("cluster.json", nil, err)
	} else {
		files["status.txt"] = []byte(ansi.Strip(display.Status(document, now)))
		encoded, err := json.MarshalIndent(withoutFreeText(document), "", "  ")
		add("cluster.json", encoded, err)
	}
	survey, err := handle.Survey(ctx)
	var encoded []byte
	if err == nil {
		encoded, err = json.MarshalIndent(struct {
			Decision string           `json:"decision"`
			Seen     plan.Observation `json:"seen"`
		}{coordinate.Assess(survey).Decision.String(), survey.Observation}, "", "  ")
	}
	if add("observation.json", encoded, err); missing != nil {
		files["missing.txt"] = []byte(missing.Error() + "\n")
	}
	// Whoever has a cluster's token can sign a fence.
	if record := survey.Observation.Founding; record != nil {
		for _, token := range append(slices.Clone(record.Epoch.Former), record.Token) {
			for name, content := range files {
				files[name] = bytes.ReplaceAll(content, []byte(token), []byte("token-of-"+token.History()))
			}
		}
	}
	return files
}

// withoutFreeText drops the fields in which users may have written anything at all.
func withoutFreeText(document *v1alpha1.EtcdCluster) *v1alpha1.EtcdCluster {
	document = document.DeepCopy()
	document.Annotations, document.ManagedFields, document.Spec.PodTemplate.Spec = nil, nil, nil
	for _, annotations := range []map[string]string{document.Spec.PodTemplate.Metadata.Annotations, document.Spec.Service.Annotations} {
		for key := range annotations {
			annotations[key] = blank
		}
	}
	return document
}

// Write packs the files as a gzipped tar archive.
func Write(to io.Writer, files cluster.Evidence, now time.Time) error {
	zipped := gzip.NewWriter(to)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data := Scrub(files[name])
		if err := archive.WriteHeader(&tar.Header{Name: "quorate-report/" + name, Mode: 0o600, Size: int64(len(data)), ModTime: now}); err != nil {
			return err
		}
		if _, err := archive.Write(data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
