//go:build e2e && soak

package local

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/test/campaign"
)

// Linux has one wall clock for all processes. A Go program reads it through a pointer to clock_gettime in its vDSO, so
// a jump is made by writing a stand-in into the vDSO's padding, and turning that pointer to it.

// skewedClock is amd64 code: the system call clock_gettime, with seconds added if the clock is CLOCK_REALTIME.
func skewedClock(by time.Duration) []byte {
	return slices.Concat(
		[]byte{0xb8, 228, 0, 0, 0, 0x0f, 0x05},                                       // mov eax, SYS_clock_gettime; syscall
		[]byte{0x85, 0xff, 0x75, 13},                                                 // test edi, edi; jnz ret
		binary.LittleEndian.AppendUint64([]byte{0x48, 0xb9}, uint64(by/time.Second)), // mov rcx, seconds
		[]byte{0x48, 0x01, 0x0e, 0xc3},                                               // add [rsi], rcx; ret
	)
}

func word(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value) }

// skewClock fails for a process that has ended, is no Go program, or has a skewed clock already.
func skewClock(process procfs.Proc, by time.Duration) (mend func(), err error) {
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", process.PID), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	pointer, original, padding, err := findClock(process, memory)
	if err == nil {
		_, err = memory.WriteAt(skewedClock(by), padding)
	}
	if err == nil {
		_, err = memory.WriteAt(word(uint64(padding)), pointer)
	}
	if err != nil {
		return nil, errors.Join(err, memory.Close())
	}
	return func() { // The open file is of this very process, whoever has its ID by then.
		_, _ = memory.WriteAt(word(original), pointer)
		_ = memory.Close()
	}, nil
}

// findClock returns where the program's pointer is, its value, and where the vDSO has room.
func findClock(process procfs.Proc, memory *os.File) (pointer int64, original uint64, padding int64, err error) {
	mappings, _ := process.ProcMaps()
	at := slices.IndexFunc(mappings, func(m *procfs.ProcMap) bool { return m.Pathname == "[vdso]" })
	program, err := elf.Open(fmt.Sprintf("/proc/%d/exe", process.PID))
	if err != nil {
		return 0, 0, 0, err
	}
	defer program.Close()
	variables := program.Section(".noptrbss")
	if at < 0 || variables == nil {
		return 0, 0, 0, errors.New("it is no running Go program")
	}
	start, end := int64(mappings[at].StartAddr), int64(mappings[at].EndAddr)
	vdso, err := elf.NewFile(io.NewSectionReader(memory, start, end-start))
	if err != nil {
		return 0, 0, 0, err
	}
	symbols, _ := vdso.DynamicSymbols()
	for _, symbol := range symbols {
		if symbol.Name == "__vdso_clock_gettime" {
			original = uint64(start) + symbol.Value
		}
	}
	// The runtime's variables are among the first, and some libraries have tens of megabytes after them.
	values := make([]byte, min(variables.Size, 1<<20))
	_, err = memory.ReadAt(values, int64(variables.Addr))
	offset := bytes.Index(values, word(original))
	if original == 0 || offset < 0 {
		err = errors.Join(err, errors.New("it has no pointer to the vDSO's clock"))
	}
	return int64(variables.Addr) + int64(offset), original, end - int64(len(skewedClock(0))), err
}

func (s *site) jumpClock(m victim, by time.Duration) func() {
	var mends []func()
	for _, process := range s.processes(m, isAny) {
		if mend, err := skewClock(process, by); err == nil {
			mends = append(mends, mend)
		}
	}
	return func() {
		for _, mend := range mends {
			mend()
		}
	}
}

// clockFaults last until the process ends, at the latest. Sixty days are past the backups' retention.
func (s *site) clockFaults() []campaign.Fault {
	if runtime.GOARCH != "amd64" {
		return nil
	}
	jump := func(name string, by time.Duration) campaign.Fault {
		return campaign.Fault{Name: name, Lasts: slowFault, Strike: func(m victim) func() { return s.jumpClock(m, by) }}
	}
	return []campaign.Fault{jump("clock jumps back an hour", -time.Hour), jump("clock jumps ahead sixty days", 60*24*time.Hour)}
}

func TestAClockJumpsAndComesBack(t *testing.T) {
	t.Parallel()
	s := siteWith(t, "replicas: 1")
	m := s.Status().Members[0]
	ahead := func() time.Duration {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, m.ProbeURL+"/livez", nil)))
		must(0, err)
		defer response.Body.Close()
		return time.Until(must(http.ParseTime(response.Header.Get("Date")))).Round(time.Minute)
	}
	for _, process := range s.processes(m, isEtcd) {
		must(skewClock(process, time.Hour))()
	}
	mend := s.jumpClock(m, -time.Hour)
	during := ahead()
	if mend(); during != -time.Hour || ahead() != 0 {
		t.Errorf("the agent's clock was %s ahead, and is %s", during, ahead())
	}
}
