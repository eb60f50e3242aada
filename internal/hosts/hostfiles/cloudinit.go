package hostfiles

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
)

// InstallDir is where cloud-init puts a host's files.
const InstallDir = "/var/lib/quorate-install"

// CloudInit is user data that writes files, by their absolute paths, and then runs a command.
func CloudInit(files Files, mode string, command ...string) ([]byte, error) {
	type file struct{ Path, Permissions, Content string }
	config := struct {
		Files    []file     `yaml:"write_files"`
		Commands [][]string `yaml:"runcmd,flow"`
	}{Commands: [][]string{command}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		config.Files = append(config.Files, file{Path: name, Permissions: mode, Content: string(files[name])})
	}
	return toYAML("#cloud-config\n", config)
}

func installingCloudInit(files Files) ([]byte, error) {
	placed := Files{}
	for name, data := range files {
		placed[path.Join(InstallDir, name)] = data
	}
	return CloudInit(placed, "0600", "sh", path.Join(InstallDir, "install.sh"))
}

func toYAML(heading string, value any) ([]byte, error) {
	text := bytes.NewBufferString(heading)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}
