package agentcmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
)

const maxConfigSize = 1 << 20

func readConfig(path string) (member.Config, error) {
	var config member.Config
	data, source := []byte(os.Getenv(member.ConfigVariable)), "$"+member.ConfigVariable
	if path != "" {
		var err error
		if data, err = durable.ReadFile(path, maxConfigSize); err != nil {
			return config, err
		}
		source = path
	}
	if len(data) == 0 {
		return config, errors.New("there is no configuration; give --config FILE or set $" + member.ConfigVariable)
	}
	if err := json.Unmarshal(data, &config); err != nil {
		return config, fmt.Errorf("%s: %w", source, err)
	}
	if config.Format != member.ConfigFormat {
		return config, fmt.Errorf("%s has format %d, and this release reads format %d", source, config.Format, member.ConfigFormat)
	}
	if config.Name == "" || config.Address.Host == "" || config.Address.Port <= 0 {
		return config, fmt.Errorf("%s needs a name and an address", source)
	}
	for _, dir := range []string{config.DataDir, config.RunDir, config.CertDir} {
		if !filepath.IsAbs(dir) {
			return config, fmt.Errorf("%s needs absolute paths in dataDir, runDir and certDir, and has %q", source, dir)
		}
	}
	return config, nil
}
