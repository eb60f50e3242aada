package agentapi

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

func post(body []byte) (code int, text string, obeyed bool) {
	mux := http.NewServeMux()
	HandleOrder(mux, Membership, func(_ context.Context, order member.MembershipOrder) error {
		if obeyed = true; order.Change == member.Remove {
			return Refuse("not now")
		}
		return nil
	})
	recorder := httptest.NewRecorder()
	mux.ServeHTTP(recorder, httptest.NewRequestWithContext(context.Background(), http.MethodPost, Membership.Path, bytes.NewReader(body)))
	return recorder.Code, recorder.Body.String(), obeyed
}

func TestOversizedOrderIsRefusedWithTheLimit(t *testing.T) {
	code, text, obeyed := post([]byte(`{"peerURL":"` + strings.Repeat("x", MaxBody) + `"}`))
	if code != http.StatusBadRequest || obeyed || !strings.Contains(text, "at most 4 MiB") {
		t.Errorf("%d %s", code, text)
	}
}

func TestAnOrderWithAnUnknownFieldIsNotObeyed(t *testing.T) {
	for _, body := range []string{`{"change":"Promote","later":1}`, `{"change":"Promote","fence":{"later":1}}`} {
		if code, text, obeyed := post([]byte(body)); code != http.StatusBadRequest || obeyed || !strings.Contains(text, `"later"`) {
			t.Errorf("%s: %d %s", body, code, text)
		}
	}
}

func TestALaterReleaseMayAskForAReport(t *testing.T) {
	mux, recorder := http.NewServeMux(), httptest.NewRecorder()
	Report.Handle(mux, func(context.Context, ReportQuery) (member.Report, error) { return member.Report{}, nil })
	mux.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodPost, Report.Path, strings.NewReader(`{"later":1}`)))
	if recorder.Code != http.StatusOK {
		t.Errorf("%d %s", recorder.Code, recorder.Body)
	}
}

func FuzzOrder(f *testing.F) {
	f.Add([]byte(`{"fence":{"term":2},"change":"Remove","id":"a1","seen":[{"id":"a1","peerURL":"https://a:1"}]}`))
	f.Add([]byte(`{"change":"Promote","id":"not hexadecimal"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if code, text, obeyed := post(body); obeyed != (code == http.StatusOK || code == http.StatusConflict) || !obeyed && code != http.StatusBadRequest {
			t.Errorf("%d %s, and obeyed is %t", code, text, obeyed)
		}
	})
}
