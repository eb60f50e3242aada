package integration

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ask makes one HTTPS request on a new connection, and returns the error of one that gets no answer.
func ask(t *testing.T, config *tls.Config, url string) error {
	t.Helper()
	transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}
	ctx, cancel := context.WithTimeout(t.Context(), local.Patience)
	defer cancel()
	response, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil)))
	if err == nil {
		_ = response.Body.Close()
	}
	return err
}

// snapshotOf is a copy of an application's files, which no renewal reaches.
func snapshotOf(dir pki.Dir) pki.Files {
	files := pki.Files{}
	for _, name := range []string{pki.CACert, pki.TLSCert, pki.TLSKey} {
		files[name] = must(dir.Read(name))
	}
	return files
}

func TestCARotationFailsNoRequest(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	files := hostdir.Dir(c.Dir).Credentials()
	old, check := must(pki.ClientTLS(snapshotOf(files))), c.Seed()
	reloading := c.TLS()
	reloading.ServerName = "localhost"
	client := must(load.Dial(c.Endpoints(), pki.ReloadingTrust(reloading, files, pki.CACert)))
	defer client.Close()
	traffic := c.LoadThrough(client, load.Options{Writers: 16, Pause: pause})

	before := c.Status()
	served := must(pki.Dir(filepath.Join(c.Dir, "pki/members/main-0")).Read(pki.ServerCert))
	c.Run("certs", "rotate", "--wait")
	untouched(t, before, c.Status())
	if now := must(pki.Dir(filepath.Join(c.Dir, "pki/members/main-0")).Read(pki.ServerCert)); slices.Equal(now, served) {
		t.Error("the server certificate was not issued again")
	}

	local.Says(t, c.Run("certs", "rotate", "--ca", "--wait"), "certs rotate --finish")
	c.Refused([]string{"certs", "rotate", "--ca"}, "in progress")
	waiting := c.AwaitHealthy()
	for _, m := range waiting.Members {
		if err := ask(t, old, m.ClientURL+"/version"); err != nil {
			t.Errorf("a client that has not reloaded is cut off before anyone agreed: %v", err)
		}
	}
	local.Says(t, c.Run("certs", "rotate", "--finish", "--wait"), "no CA rotation is in progress")
	traffic.MustBeClean()
	old.InsecureSkipVerify = true // What is tested is whether etcd still trusts the client.
	for _, m := range c.AwaitHealthy().Members {
		if ask(t, old, m.ClientURL+"/version") == nil {
			t.Errorf("%s still trusts the old CA", m.Name)
		}
	}
	local.Says(t, c.Run("certs", "status"), "main-2", "server.crt", "user root")
	check()
}

const twoUsers = `auth:
  users:
  - {name: app, permissions: [{prefix: /app/}, {prefix: /shared/, access: Read}]}
  - {name: gateway, credential: Password, permissions: [{prefix: /gateway/}]}`

func connectAs(t *testing.T, c *local.Cluster, user member.UserName) *clientv3.Client {
	t.Helper()
	client := must(load.DialWith(c.Endpoints(), hostdir.Dir(c.Dir).User(user)))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// putThroughGateway logs in over HTTP, as Patroni does, and writes the key /gateway/.
func putThroughGateway(t *testing.T, config *tls.Config, endpoint, user, password string) {
	t.Helper()
	var answer struct{ Token string }
	for _, call := range [][2]string{{"auth/authenticate", fmt.Sprintf(`{"name": %q, "password": %q}`, user, password)}, {"kv/put", `{"key": "L2dhdGV3YXkv"}`}} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint+"/v3/"+call[0], strings.NewReader(call[1])))
		if answer.Token != "" {
			request.Header.Set("Authorization", answer.Token)
		}
		response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s, %v", call[0], response.Status, err)
		}
	}
}

func TestUsersStayInsideTheirPrefixes(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	check, traffic := c.Seed(), c.Load()
	output := c.Apply(twoUsers)
	app, gateway := connectAs(t, c, "app"), connectAs(t, c, "gateway")
	for _, try := range []struct {
		client  *clientv3.Client
		op      clientv3.Op
		allowed bool
	}{
		{app, clientv3.OpPut("/app/key", ""), true}, {app, clientv3.OpGet("/app/", clientv3.WithPrefix()), true},
		{app, clientv3.OpGet("/shared/key"), true}, {app, clientv3.OpPut("/shared/key", ""), false},
		{app, clientv3.OpGet("/app0"), false}, {app, clientv3.OpGet("/", clientv3.WithPrefix()), false},
		{gateway, clientv3.OpPut("/gateway/key", ""), true}, {gateway, clientv3.OpGet("/app/key"), false},
	} {
		if _, err := try.client.Do(c.Context(), try.op); try.allowed && err != nil || !try.allowed && !errors.Is(err, rpctypes.ErrPermissionDenied) {
			t.Errorf("%s, allowed %t: %v", try.op.KeyBytes(), try.allowed, err)
		}
	}
	nobody := snapshotOf(hostdir.Dir(c.Dir).User("gateway"))
	for _, user := range []string{"root", "app", "gateway"} {
		anonymous := must(load.DialWith(c.Endpoints(), nobody))
		if _, err := anonymous.Authenticate(c.Context(), user, ""); !errors.Is(err, rpctypes.ErrAuthFailed) {
			t.Errorf("%s with an empty password: %v", user, err)
		}
		_ = anonymous.Close()
	}
	password := string(must(hostdir.Dir(c.Dir).User("gateway").Read(pki.PasswordFile)))
	putThroughGateway(t, must(pki.ClientTLS(nobody)), c.Endpoints()[0], "gateway", password)
	output += c.Run("restart", "--wait") + c.Apply("auth: {users: [{name: gateway, credential: Password, permissions: [{prefix: /other/}]}]}")
	traffic.MustBeClean()
	for who, client := range map[string]*clientv3.Client{"/app/key": app, "/gateway/key": gateway} {
		if _, err := client.Get(c.Context(), who); err == nil {
			t.Errorf("%s can still be read", who)
		}
	}
	if _, err := os.Stat(string(hostdir.Dir(c.Dir).User("app"))); err == nil {
		t.Error("the files of a deleted user are still there")
	}
	local.Says(t, c.Run("env", "--etcd-user", "gateway"), "ETCDCTL_PASSWORD="+password)
	if output += c.Run("status", "-o", "json") + c.Output() + c.Log("main-0") + c.Log("main-1") + c.Log("main-2"); strings.Contains(output, password) {
		t.Error("the password is in a log or the status")
	}
	check()
}

func TestEachPortTakesOnlyItsOwnCertificates(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	defer c.Load().MustBeClean()
	address, dir, other := addressOf(t, c.Status().Members[0]), hostdir.Dir(c.Dir), must(pki.NewAuthority(time.Now()))
	showing := func(source pki.Source, cert, key string) *tls.Config {
		pair := must(tls.X509KeyPair(must(source.Read(cert)), must(source.Read(key))))
		// The certificate is shown whatever the server asks for, and only the server's verdict is tested.
		return &tls.Config{InsecureSkipVerify: true, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }}
	}
	for who, try := range map[string]struct {
		config   *tls.Config
		accepted []string
	}{
		"a client":                 {showing(dir.Credentials(), pki.TLSCert, pki.TLSKey), []string{address.Client()}},
		"a coordinator":            {showing(dir.Coordinator(), pki.PeerCert, pki.PeerKey), []string{address.Peer(), address.Agent()}},
		"another cluster's client": {showing(must(other.ForClient("root", time.Now())), pki.TLSCert, pki.TLSKey), nil},
		"another cluster's member": {showing(must(other.ForMember(nil, nil, time.Now())), pki.PeerCert, pki.PeerKey), nil},
		"nobody":                   {&tls.Config{InsecureSkipVerify: true}, nil},
	} {
		for _, port := range []string{address.Client(), address.Peer(), address.Agent()} {
			if err := ask(t, try.config, "https://"+port+"/version"); (err == nil) != slices.Contains(try.accepted, port) {
				t.Errorf("%s at %s: %v", who, port, err)
			}
		}
	}
}
