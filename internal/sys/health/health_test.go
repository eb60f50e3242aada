package health

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestKubernetesConventions(t *testing.T) {
	mux := http.NewServeMux()
	Handle(mux, "/readyz", Check{"up", func() error { return nil }}, Check{"down", func() error { return errors.New("no leader") }})
	for path, want := range map[string]struct {
		code int
		body string
	}{
		"/readyz":                                {503, "[+]up ok\n[-]down failed: no leader\nreadyz check failed\n"},
		"/readyz?exclude=down":                   {200, "ok"},
		"/readyz?exclude=down&exclude=x&verbose": {200, "[+]up ok\n[+]down excluded: ok\nwarn: no check is named \"x\"\nreadyz check passed\n"},
		"/readyz/up":                             {200, "ok"},
		"/readyz/down":                           {503, "down failed: no leader\n"},
		"/readyz/other":                          {404, "404 page not found\n"},
	} {
		got := httptest.NewRecorder()
		mux.ServeHTTP(got, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if got.Code != want.code || got.Body.String() != want.body {
			t.Errorf("%s: %d %q", path, got.Code, got.Body)
		}
	}
}
