package register

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"quorate.dev/quorate/internal/core/member"
)

// A record as a later release stores it, and as the first release then leaves it.
const (
	laterRecord    = `{"generation":7,"document":{"kind":"EtcdCluster","needs":["Exact"]},"template":{"later":true}}`
	strippedRecord = `{"generation":7,"document":{"kind":"EtcdCluster","needs":["Exact"]},"template":{}}`
)

func decoded(t *testing.T, text string) *Record {
	t.Helper()
	record := &Record{}
	if err := json.Unmarshal([]byte(text), record); err != nil {
		t.Fatal(err)
	}
	return record
}

func TestALaterReleasesRecordIsShownAndNeverRewritten(t *testing.T) {
	record, path := decoded(t, laterRecord), RecordPath(t.TempDir())
	if record.Generation != 7 || !strings.Contains(fmt.Sprint(record.Unknown()), `"later"`) || record.Stripped() != nil {
		t.Errorf("read %+v", record)
	}
	if err := (Copy{Record: record}).Write(path); err == nil {
		t.Error("it was stored without the field")
	}
	stored := `{"format":2,"accepted":1,"record":` + laterRecord + `}`
	if err := os.WriteFile(path, []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	acceptor, err := OpenAcceptor(path, nil, func(Copy) {})
	if err != nil {
		t.Fatal(err)
	}
	_, err = acceptor.consider(proposal{Ballot: 2, Record: &Record{}, Capabilities: member.Capabilities})
	if kept, _ := os.ReadFile(path); err == nil || string(kept) != stored {
		t.Errorf("it became %s, %v", kept, err)
	}
}

func TestAStrippedRecordStaysMarkedAndYieldsToAWholeOne(t *testing.T) {
	path := RecordPath(t.TempDir())
	if err := (Copy{Accepted: 5, Record: decoded(t, strippedRecord)}).Write(path); err != nil {
		t.Fatal(err)
	}
	stripped, err := ReadCopy(path)
	if err != nil || stripped.Format != member.ExactFormat || !strings.Contains(fmt.Sprint(stripped.Record.Stripped()), "[Exact]") {
		t.Fatalf("read %+v, %v", stripped, err)
	}
	whole, older := Copy{Accepted: 5, Record: &Record{}}, Copy{Accepted: 4, Record: &Record{}}
	if !whole.Supersedes(stripped) || stripped.Supersedes(whole) || older.Supersedes(stripped) {
		t.Error("only a whole copy of the same ballot, or a newer one, takes a stripped one's place")
	}
}

func TestOnlyAWholeRecordIsProposed(t *testing.T) {
	for text, says := range map[string]string{laterRecord: "would drop", strippedRecord: "has dropped"} {
		synctest.Test(t, func(t *testing.T) {
			n, record := newFakeNetwork(1, 1), decoded(t, text)
			n.calm, record.Keepers = true, Keepers{{Address: n.machines[0]}}
			_, err := n.register("", Copy{Record: record}).Update(t.Context(), func(*Record) error { return nil })
			if n.inFlight.Wait(); !strings.Contains(fmt.Sprint(err), says) || len(n.accepted) > 0 {
				t.Errorf("%s: %d copies were stored, %v", text, len(n.accepted), err)
			}
		})
	}
}

func TestAProposerMustListWhatTheRecordNeeds(t *testing.T) {
	acceptor := &Acceptor{path: RecordPath(t.TempDir()), onAccept: func(Copy) {}, held: Copy{Record: decoded(t, strippedRecord)}}
	if answer, err := acceptor.consider(proposal{Ballot: 1}); err == nil {
		t.Errorf("the first release got %+v", answer)
	}
	if answer, err := acceptor.consider(proposal{Ballot: 1, Capabilities: member.Capabilities}); !answer.Granted {
		t.Errorf("this release got %v", err)
	}
}

func TestARecordOverTheLimitIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.json")
	if err := os.WriteFile(path, []byte(`{"format":1}`+strings.Repeat(" ", MaxRecordSize)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadCopy(path); err == nil || !strings.Contains(err.Error(), "2048 KiB") {
		t.Errorf("got %v", err)
	}
}
