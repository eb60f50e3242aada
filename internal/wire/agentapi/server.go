package agentapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"quorate.dev/quorate/internal/core/member"
)

// Refusal is an agent's "not now": the order is stale, or would not be safe. Nothing was changed.
type Refusal struct{ Why string }

func (r *Refusal) Error() string { return r.Why }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error { return &Refusal{Why: fmt.Sprintf(format, args...)} }

// IsRefusal reports whether err is or wraps a Refusal.
func IsRefusal(err error) bool {
	var refusal *Refusal
	return errors.As(err, &refusal)
}

// Handle serves the route.
func (route Route[In, Out]) Handle(mux *http.ServeMux, serve func(context.Context, In) (Out, error)) {
	mux.HandleFunc("POST "+route.Path, func(w http.ResponseWriter, r *http.Request) {
		var in In
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
		if err = cmp.Or(err, json.Unmarshal(body, &in)); err != nil {
			http.Error(w, fmt.Sprintf("the request must be JSON of at most %d MiB: %v", MaxBody>>20, err), http.StatusBadRequest)
			return
		}
		// Half an order must not be obeyed. A question may be answered, so that any release can observe any other.
		if _, question := any(in).(ReportQuery); !question {
			if err := member.CheckKnown[In]("the order", body); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
		}
		ctx, cancel := context.WithTimeout(r.Context(), route.Timeout)
		defer cancel()
		out, err := serve(ctx, in)
		switch {
		case IsRefusal(err):
			http.Error(w, err.Error(), http.StatusConflict)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(out) // A caller that has gone needs no answer.
		}
	})
}

// HandleOrder serves a route that answers only with success or an error.
func HandleOrder[In any](mux *http.ServeMux, route Route[In, Done], obey func(context.Context, In) error) {
	route.Handle(mux, func(ctx context.Context, in In) (Done, error) { return Done{}, obey(ctx, in) })
}
