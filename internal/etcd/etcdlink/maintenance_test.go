package etcdlink

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startEtcd runs a real member, whose compactions delete one revision at a time and take their time.
func startEtcd(t *testing.T, tunings ...func(*embed.Config)) *Link {
	t.Chdir(t.TempDir())
	config := embed.NewConfig()
	clients, peers := []url.URL{{Scheme: "unix", Host: etcdproc.ClientSocket}}, []url.URL{{Scheme: "unix", Host: "peer:0"}}
	config.ListenClientUrls, config.AdvertiseClientUrls, config.ListenPeerUrls, config.AdvertisePeerUrls = clients, clients, peers, peers
	config.Dir, config.InitialCluster, config.UnsafeNoFsync = "data", config.InitialClusterFromName(config.Name), true
	config.CompactionBatchLimit, config.CompactionSleepInterval = 1, 20*time.Millisecond
	authority := pki.Files(must(pki.NewAuthority(time.Now())))
	if err := pki.Dir(".").Write(authority); err != nil {
		t.Fatal(err)
	}
	config.LogLevel, config.AuthToken = "fatal", "jwt,sign-method=ES256,priv-key="+pki.TokenKey
	for _, tune := range tunings {
		tune(config)
	}
	etcd := must(embed.StartEtcd(config))
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	link := must(Dial(authority, false))
	t.Cleanup(link.Close)
	return link
}

func TestHashOfAnEmptiedStoreDoesNotDependOnCompaction(t *testing.T) {
	link, ctx := startEtcd(t), t.Context()
	for i := range 30 {
		must(link.KV.Put(ctx, &pb.PutRequest{Key: []byte("key"), Value: fmt.Append(nil, i)}))
	}
	full := member.HashOrder{Revision: must(link.Status(ctx)).Revision}
	order := member.HashOrder{Revision: must(link.KV.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: []byte("key")})).GetHeader().GetRevision()}
	if must(link.Hash(ctx, full)).Sum == must(link.Hash(ctx, order)).Sum {
		t.Fatal("a member that has lost every key would agree with the others")
	}
	must(link.KV.Compact(ctx, &pb.CompactionRequest{Revision: order.Revision}))
	during := must(link.Hash(ctx, order))
	if err := link.Compact(ctx, order.Revision); err != nil {
		t.Fatal(err)
	}
	if after := must(link.Hash(ctx, order)); after != during {
		t.Errorf("the hash is %+v during the compaction, and %+v after it", during, after)
	}
}

func TestDeclaredUserLosesItsOtherRoles(t *testing.T) {
	link, ctx := startEtcd(t), t.Context()
	auth := pb.NewAuthClient(link.conn)
	must(auth.RoleAdd(ctx, &pb.AuthRoleAddRequest{Name: member.Root}))
	for _, name := range []string{"app", "undeclared"} {
		must(auth.UserAdd(ctx, &pb.AuthUserAddRequest{Name: name, Password: "old"}))
		must(auth.UserGrantRole(ctx, &pb.AuthUserGrantRoleRequest{User: name, Role: member.Root}))
	}
	for _, change := range must(link.UserChanges(ctx, member.Auth{Users: []member.User{{Name: "app"}}}, true, func(member.User) string { return "new" })) {
		if err := change.Make(ctx); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"app": rolePrefix + "app", "undeclared": member.Root} {
		if got := must(auth.UserGet(ctx, &pb.AuthUserGetRequest{Name: name})).GetRoles(); !slices.Equal(got, []string{want}) {
			t.Errorf("%s has the roles %v", name, got)
		}
	}
}

func TestOnlyWhatDiffersIsWritten(t *testing.T) {
	link, ctx := startEtcd(t), t.Context()
	client := pb.NewAuthClient(link.conn)
	writes := func(users ...member.User) int {
		before := must(client.AuthStatus(ctx, &pb.AuthStatusRequest{})).GetAuthRevision()
		for _, change := range must(link.UserChanges(ctx, member.Auth{Enabled: true, Users: users}, false, func(u member.User) string { return fmt.Sprint("secret", u.Serial) })) {
			if err := change.Make(ctx); err != nil {
				t.Fatal(err)
			}
		}
		return int(must(client.AuthStatus(ctx, &pb.AuthStatusRequest{})).GetAuthRevision() - before)
	}
	// etcd keeps ranges that begin alike in no order, and finds only the first when one is granted again.
	app := member.User{
		Name: "app", Permissions: []member.Permission{{Prefix: "/a", Access: member.ReadWrite}},
		Ranges: []member.KeyRange{{Key: "/a", Access: member.ReadWrite}, {Key: "/a", End: "/c", Access: member.ReadWrite}},
	}
	if writes(app) == 0 || writes(app) != 0 {
		t.Error("the same users were written again")
	}
	if app.Serial++; writes(app) != 1 {
		t.Error("a new password is not one write")
	}
	app.Permissions[0].Access, app.Ranges[0].Access, app.Ranges[1].Access = member.Read, member.Read, member.Read
	writes(app)
	granted := must(client.RoleGet(ctx, &pb.AuthRoleGetRequest{Role: rolePrefix + "app"})).GetPerm()
	if len(granted) != 3 || slices.ContainsFunc(granted, func(p *authpb.Permission) bool { return p.GetPermType() != authpb.Permission_READ }) {
		t.Errorf("a user that may only read has %v", granted)
	}
}
