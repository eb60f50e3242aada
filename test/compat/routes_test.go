//go:build compat

package compat

import (
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/compat/surface"
)

// served lists those of the routes that a running agent has. A GET tells them from unknown paths, and does nothing.
func served(t *testing.T, a age, routes surface.Set) surface.Set {
	m := upMixed(t, a, "replicas: 1")
	defer m.Stop()
	client := must(url.Parse(m.Endpoints()[0]))
	agent := member.Address{Host: client.Hostname(), Port: must(strconv.Atoi(client.Port()))}.Agent()
	transport := &http.Transport{TLSClientConfig: must(pki.AgentTLS(pki.Dir(filepath.Join(m.Dir, "pki", "coordinator"))))}
	defer transport.CloseIdleConnections()
	set := surface.Set{}
	for path := range routes {
		if strings.Contains(path, " ") {
			continue
		}
		response, err := transport.RoundTrip(must(http.NewRequestWithContext(m.Context(), http.MethodGet, "https://"+agent+path, nil)))
		check(t, err)
		check(t, response.Body.Close())
		if response.StatusCode == http.StatusMethodNotAllowed {
			set[path] = true
		}
	}
	return set
}
