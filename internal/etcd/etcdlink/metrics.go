package etcdlink

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
)

const maxMetrics = 16 << 20

// Alive reports whether etcd has loaded its data and answers. It needs no quorum.
func (l *Link) Alive(ctx context.Context) bool {
	_, err := l.get(ctx, "/livez")
	return err == nil
}

// Metrics is etcd's metrics in Prometheus's text format.
type Metrics []byte

// Metrics scrapes etcd.
func (l *Link) Metrics(ctx context.Context) (Metrics, error) { return l.get(ctx, "/metrics") }

func (l *Link) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.base+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := l.web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("etcd's %s: %s", path, response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxMetrics))
}

// Sum adds up the series of one metric whose labels pass the filter, which may be nil. It allocates
// nothing, where a full parse of etcd's two thousand series would double an idle agent's memory.
func (m Metrics) Sum(name string, keep func(labels []byte) bool) float64 {
	var sum float64
	for line := range bytes.Lines(m) {
		rest, ok := bytes.CutPrefix(line, []byte(name))
		if !ok || len(rest) == 0 || rest[0] != '{' && rest[0] != ' ' {
			continue
		}
		if at := bytes.LastIndexByte(rest, ' '); at >= 0 && (keep == nil || keep(rest[:at])) {
			value, _ := strconv.ParseFloat(string(bytes.TrimSpace(rest[at:])), 64)
			sum += value
		}
	}
	return sum
}

// ShortCalls counts the calls in flight, but for streams and those that wait for another client.
func (m Metrics) ShortCalls() int {
	return m.inFlight(func(labels []byte) bool {
		return bytes.Contains(labels, []byte(`grpc_type="unary"`)) && !isMethod(labels, "Lock", "Campaign")
	})
}

// Writes counts the calls in flight that a change of leader would drop.
func (m Metrics) Writes() int {
	return m.inFlight(func(labels []byte) bool {
		return isMethod(labels, "Put", "Txn", "DeleteRange", "LeaseGrant", "LeaseRevoke", "Authenticate", "Unlock", "Proclaim", "Resign")
	})
}

func (m Metrics) inFlight(keep func([]byte) bool) int {
	return int(m.Sum("grpc_server_started_total", keep) - m.Sum("grpc_server_handled_total", keep))
}

func isMethod(labels []byte, methods ...string) bool {
	_, method, _ := bytes.Cut(labels, []byte(`grpc_method="`))
	method, _, _ = bytes.Cut(method, []byte(`"`))
	return slices.Contains(methods, string(method))
}

// ClusterMinor is the minor version of the cluster, and zero until that has been agreed.
func (m Metrics) ClusterMinor() (minor int) {
	for line := range bytes.Lines(m) {
		if rest, found := bytes.CutPrefix(line, []byte(`etcd_cluster_version{cluster_version="3.`)); found && bytes.HasSuffix(rest, []byte(" 1\n")) {
			digits, _, _ := bytes.Cut(rest, []byte(`"`))
			minor, _ = strconv.Atoi(string(digits))
		}
	}
	return minor
}
