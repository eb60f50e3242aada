package etcdproc

import (
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

func TestExitIsExplainedInEtcdsOwnWords(t *testing.T) {
	const noise = `{"level":"warn","msg":"dropped a message","error":"crc mismatch"}` + "\n"
	for output, want := range map[string]lifecycle.Exit{
		"": {Fault: member.Crashed, Detail: "etcd ended with signal: killed"},
		"flag provided but not defined: -x\nUsage:\n":                                                              {Fault: member.Rejected, Detail: "flag provided but not defined: -x"},
		`{"level":"warn","msg":"failed to verify flags","error":"too short"}`:                                      {Fault: member.Rejected, Detail: "failed to verify flags: too short"},
		`{"level":"panic","msg":"tocommit(9) is out of range [lastIndex(0)]"}` + "\npanic: again\n":                {Fault: member.RolledBack, Detail: "tocommit(9) is out of range [lastIndex(0)]"},
		`{"level":"panic","msg":"failed to open database","error":"invalid database"}`:                             {Fault: member.Corrupt, Detail: "failed to open database: invalid database"},
		`{"level":"fatal","msg":"failed to read WAL","error":"write: no space left on device"}`:                    {Fault: member.DiskFull, Detail: "failed to read WAL: write: no space left on device"},
		`{"level":"fatal","msg":"invalid downgrade; server version is lower"}`:                                     {Fault: member.NewerData, Detail: "invalid downgrade; server version is lower"},
		`{"level":"fatal","msg":"discovery failed","error":"version \"3.7.0\" is not supported"}`:                  {Fault: member.NewerData, Detail: `discovery failed: version "3.7.0" is not supported`},
		`{"level":"fatal","msg":"failed to read WAL","error":"permission denied"}`:                                 {Fault: member.Crashed, Detail: "failed to read WAL: permission denied"},
		`{"level":"fatal","msg":"failed to read WAL","error":"input/output error"}`:                                {Fault: member.Crashed, Detail: "failed to read WAL: input/output error"},
		`{"level":"fatal","msg":"discovery failed","error":"bind: address already in use"}`:                        {Fault: member.PortInUse, Detail: "discovery failed: bind: address already in use"},
		`{"level":"warn","msg":"server error","error":"the member has been permanently removed from the cluster"}`: {Removed: true, Fault: member.Crashed, Detail: "etcd ended with signal: killed"},
	} {
		var passed strings.Builder
		log := &logReader{out: &passed, onNews: func() {}}
		for _, b := range []byte(noise + output) { // A pipe may split a line anywhere.
			_, _ = log.Write([]byte{b})
		}
		if got := log.explain("signal: killed"); got != want {
			t.Errorf("%s\ngot  %+v\nwant %+v", output, got, want)
		}
		if text := passed.String(); !strings.HasPrefix(text, noise) || strings.Contains(text, "Usage") {
			t.Errorf("the log passed on is %q", text)
		}
	}
}
