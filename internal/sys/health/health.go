// Package health serves /livez and /readyz in the Kubernetes convention: named checks, ?verbose,
// ?exclude=NAME, and /readyz/NAME.
package health

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Check is one named question. It must answer from memory, so that probes cost nothing however many ask.
type Check struct {
	Name string
	Run  func() error
}

// Handle serves the checks at path and below it. A failure is status 503, with its reason.
func Handle(mux *http.ServeMux, path string, checks ...Check) {
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { serveAll(w, r, path, checks) })
	for _, check := range checks {
		mux.HandleFunc("GET "+path+"/"+check.Name, func(w http.ResponseWriter, _ *http.Request) {
			if err := check.Run(); err != nil {
				respond(w, http.StatusServiceUnavailable, fmt.Sprintf("%s failed: %v\n", check.Name, err))
				return
			}
			respond(w, http.StatusOK, "ok")
		})
	}
}

func serveAll(w http.ResponseWriter, r *http.Request, path string, checks []Check) {
	query := r.URL.Query()
	var lines strings.Builder
	failed := false
	for _, check := range checks {
		if slices.Contains(query["exclude"], check.Name) {
			fmt.Fprintf(&lines, "[+]%s excluded: ok\n", check.Name)
		} else if err := check.Run(); err != nil {
			fmt.Fprintf(&lines, "[-]%s failed: %v\n", check.Name, err)
			failed = true
		} else {
			fmt.Fprintf(&lines, "[+]%s ok\n", check.Name)
		}
	}
	for _, name := range query["exclude"] {
		if !slices.ContainsFunc(checks, func(check Check) bool { return check.Name == name }) {
			fmt.Fprintf(&lines, "warn: no check is named %q\n", name)
		}
	}
	switch name := strings.TrimPrefix(path, "/"); {
	case failed:
		respond(w, http.StatusServiceUnavailable, lines.String()+name+" check failed\n")
	case query.Has("verbose"):
		respond(w, http.StatusOK, lines.String()+name+" check passed\n")
	default:
		respond(w, http.StatusOK, "ok")
	}
}

func respond(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(body))
}
