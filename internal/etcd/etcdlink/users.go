package etcdlink

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// rolePrefix marks the roles that Quorate keeps, and thereby their users. Any others are left alone.
	rolePrefix = "quorate:"
	// readers ask about users side by side, since each question takes a round of raft.
	readers = 32
)

var accesses = map[member.Access]authpb.Permission_Type{
	member.Read: authpb.Permission_READ, member.Write: authpb.Permission_WRITE, member.ReadWrite: authpb.Permission_READWRITE,
}

// UserChange is a few quick calls. One that is cut short is completed by the next list of changes.
type UserChange []func(context.Context) error

// Make makes the calls in order.
func (c UserChange) Make(ctx context.Context) error {
	for _, call := range c {
		if err := call(ctx); err != nil {
			return err
		}
	}
	return nil
}

// UserChanges lists what brings etcd's users in line, and no more: any change at all voids every JWT. Auth is
// turned off first, and on last.
func (l *Link) UserChanges(ctx context.Context, auth member.Auth, clientTLS bool, password func(member.User) string) ([]UserChange, error) {
	u := users{AuthClient: pb.NewAuthClient(l.conn), password: password}
	status, err := u.AuthStatus(ctx, &pb.AuthStatusRequest{})
	if err != nil {
		return nil, err
	}
	roles, err := u.RoleList(ctx, &pb.AuthRoleListRequest{})
	if err != nil {
		return nil, err
	}
	u.on, u.roles = status.GetEnabled(), roles.GetRoles()
	var changes []UserChange
	if u.on && !auth.Enabled {
		changes = append(changes, UserChange{call(u.AuthDisable, &pb.AuthDisableRequest{})})
	}
	for _, role := range u.roles {
		name, kept := strings.CutPrefix(role, rolePrefix)
		if kept && !slices.ContainsFunc(auth.Users, func(user member.User) bool { return string(user.Name) == name }) {
			changes = append(changes, u.remove(name))
		}
	}
	listed := auth.Users
	if auth.Enabled {
		listed = append(slices.Clone(listed), auth.RootUser(clientTLS))
	}
	each, group := make([]UserChange, len(listed)), new(errgroup.Group)
	group.SetLimit(readers)
	for i, user := range listed {
		group.Go(func() (err error) {
			each[i], err = u.keep(ctx, user)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if changes = append(changes, each...); auth.Enabled && !u.on {
		changes = append(changes, UserChange{call(u.AuthEnable, &pb.AuthEnableRequest{})})
	}
	return slices.DeleteFunc(changes, func(change UserChange) bool { return len(change) == 0 }), nil
}

// users is what etcd had before any change.
type users struct {
	pb.AuthClient
	password func(member.User) string
	on       bool
	roles    []string
}

func call[In, Out, Option any](method func(context.Context, In, ...Option) (Out, error), request In) func(context.Context) error {
	return func(ctx context.Context) error { return errOf(method(ctx, request)) }
}

func errOf[T any](_ T, err error) error { return err }

func unless(harmless, err error) error {
	if is(err, harmless) {
		return nil
	}
	return err
}

func (u users) remove(name string) UserChange {
	return UserChange{
		func(ctx context.Context) error {
			return unless(rpctypes.ErrUserNotFound, errOf(u.UserDelete(ctx, &pb.AuthUserDeleteRequest{Name: name})))
		},
		call(u.RoleDelete, &pb.AuthRoleDeleteRequest{Role: rolePrefix + name}),
	}
}

// keep makes the role first, so that no user exists without the mark of being kept.
func (u users) keep(ctx context.Context, user member.User) (change UserChange, err error) {
	name, role, root := string(user.Name), rolePrefix+string(user.Name), user.Name == member.Root
	if root {
		role = member.Root
	}
	var granted *pb.AuthRoleGetResponse
	if !slices.Contains(u.roles, role) {
		change = append(change, call(u.RoleAdd, &pb.AuthRoleAddRequest{Name: role}))
	} else if granted, err = u.RoleGet(ctx, &pb.AuthRoleGetRequest{Role: role}); err != nil {
		return nil, err
	}
	if !root {
		change = append(change, u.permit(role, granted.GetPerm(), spansOf(user))...)
	}
	has, err := u.UserGet(ctx, &pb.AuthUserGetRequest{Name: name})
	switch {
	case is(err, rpctypes.ErrUserNotFound): // etcd would ignore a hash here, and take the password to be empty.
		change = append(change, call(u.UserAdd, &pb.AuthUserAddRequest{Name: name, Password: u.password(user)}), u.setPassword(user))
	case err != nil:
		return nil, err
	case root && !user.Password: // An adopted root keeps its own, unless ours is the only way in.
	case !u.knowsPassword(ctx, user):
		change = append(change, u.setPassword(user))
	}
	if !slices.Contains(has.GetRoles(), role) {
		change = append(change, call(u.UserGrantRole, &pb.AuthUserGrantRoleRequest{User: name, Role: role}))
	}
	// A user that was there before, as in an adopted cluster, may do only what the spec says from now on.
	for _, other := range has.GetRoles() {
		if other != role && !root {
			change = append(change, call(u.UserRevokeRole, &pb.AuthUserRevokeRoleRequest{Name: name, Role: other}))
		}
	}
	return change, nil
}

// knowsPassword logs in, which is the only way to ask. With auth off that fails, and no token is at stake.
func (u users) knowsPassword(ctx context.Context, user member.User) bool {
	return u.on && errOf(u.Authenticate(ctx, &pb.AuthenticateRequest{Name: string(user.Name), Password: u.password(user)})) == nil
}

func (u users) setPassword(user member.User) func(context.Context) error {
	return func(ctx context.Context) error {
		// The password is 160 random bits, which no slow hash would make any safer.
		hash, err := bcrypt.GenerateFromPassword([]byte(u.password(user)), bcrypt.MinCost)
		if err != nil {
			return err
		}
		return errOf(u.UserChangePassword(ctx, &pb.AuthUserChangePasswordRequest{Name: string(user.Name), HashedPassword: base64.StdEncoding.EncodeToString(hash)}))
	}
}

// span is a range of keys, as etcd has it.
type span struct{ key, end string }

// permit revokes before it grants, since etcd may add a second entry for a range in place of changing the first.
func (u users) permit(role string, granted []*authpb.Permission, wanted map[span]member.Access) (change UserChange) {
	revoked, kept := map[span]bool{}, map[span]bool{}
	for _, p := range granted {
		keys := span{string(p.GetKey()), string(p.GetRangeEnd())}
		if access, listed := wanted[keys]; listed && accesses[access] == p.GetPermType() {
			kept[keys] = true
		} else if !revoked[keys] {
			revoked[keys] = true
			change = append(change, call(u.RoleRevokePermission, &pb.AuthRoleRevokePermissionRequest{Role: role, Key: p.GetKey(), RangeEnd: p.GetRangeEnd()}))
		}
	}
	for keys := range wanted {
		if !kept[keys] || revoked[keys] {
			permission := &authpb.Permission{PermType: accesses[wanted[keys]], Key: []byte(keys.key), RangeEnd: []byte(keys.end)}
			change = append(change, call(u.RoleGrantPermission, &pb.AuthRoleGrantPermissionRequest{Name: role, Perm: permission}))
		}
	}
	return change
}

// spansOf adds up the access to a range that is listed twice.
func spansOf(user member.User) map[span]member.Access {
	spans := map[span]member.Access{}
	add := func(keys span, access member.Access) {
		if earlier, twice := spans[keys]; twice && earlier != access {
			access = member.ReadWrite
		}
		spans[keys] = access
	}
	for _, permission := range user.Permissions {
		keys := span{"\x00", "\x00"}
		if end := []byte(permission.Prefix); len(end) > 0 {
			end[len(end)-1]++ // A prefix is UTF-8, so its last byte is never 0xff.
			keys = span{permission.Prefix, string(end)}
		}
		add(keys, permission.Access)
	}
	for _, r := range user.Ranges {
		add(span{r.Key, r.End}, r.Access)
	}
	return spans
}
