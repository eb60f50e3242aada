package operator

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"quorate.dev/quorate/internal/wire/observe"
)

func TestOnlyAStuckLoopFailsLivenessAndEveryFailureIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const period = 10 * time.Second
		var log strings.Builder
		o := &operator{options: Options{CollectPeriod: period}, log: slog.New(slog.NewTextHandler(&log, nil))}
		o.observer = observe.NewObserver(period, o.wake)
		mux := http.NewServeMux()
		o.handleProbes(mux)
		expect := func(path string, passes bool) {
			t.Helper()
			answer := httptest.NewRecorder()
			mux.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
			if (answer.Code == http.StatusOK) != passes {
				t.Errorf("%s: %d %s", path, answer.Code, answer.Body)
			}
		}
		time.Sleep(period * 3 / 2)
		expect("/livez", true)
		time.Sleep(time.Second)
		expect("/livez", false)

		// The loop runs, and there is still no API server.
		go o.observer.Run(t.Context())
		time.Sleep(100 * period)
		expect("/livez", true)
		expect("/readyz", false)
		expect("/readyz?exclude=informer-sync&exclude=cache-warm", true)
		for _, reason := range []string{"the last collection pass began 16s ago", "the informers have not synced"} {
			if !strings.Contains(log.String(), reason) {
				t.Errorf("%q is not in the log:\n%s", reason, &log)
			}
		}
	})
}

func TestReadinessNeedsOneMemberUnlessThereAreNone(t *testing.T) {
	if checkReached(0, 0) != nil || checkReached(9, 1) != nil || checkReached(9, 0) == nil {
		t.Error("it must fail exactly when there are members and none answers")
	}
}

func TestTheDomainComesFromTheSearchPath(t *testing.T) {
	for resolver, want := range map[string]string{
		"nameserver 10.0.0.1\nsearch shop.svc.corp.example svc.corp.example corp.example\n": "corp.example",
		"search svc.svc.k8s. svc.k8s. k8s.\n":                                               "k8s",
		"search example.com\n":                                                              "cluster.local",
	} {
		if got := clusterDomain(resolver); got != want {
			t.Errorf("%q gave %s, want %s", resolver, got, want)
		}
	}
}
