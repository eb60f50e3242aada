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

	"quorate.dev/quorate/internal/core/member"
)

// rolePrefix marks the roles that Quorate keeps, and thereby their users. Any others are left alone.
const rolePrefix = "quorate:"

var accesses = map[member.Access]authpb.Permission_Type{
	member.Read: authpb.Permission_READ, member.Write: authpb.Permission_WRITE, member.ReadWrite: authpb.Permission_READWRITE,
}

// UserChange is a few quick calls that are safe to repeat.
type UserChange func(context.Context) error

// UserChanges lists what brings etcd's users in line. Auth is turned off first, and on last.
func (l *Link) UserChanges(ctx context.Context, auth member.Auth, clientTLS bool, password func(member.User) string) ([]UserChange, error) {
	u := users{pb.NewAuthClient(l.conn), password}
	roles, err := u.RoleList(ctx, &pb.AuthRoleListRequest{})
	if err != nil {
		return nil, err
	}
	var changes []UserChange
	if !auth.Enabled {
		changes = append(changes, func(ctx context.Context) error { return errOf(u.AuthDisable(ctx, &pb.AuthDisableRequest{})) })
	}
	for _, role := range roles.GetRoles() {
		name, kept := strings.CutPrefix(role, rolePrefix)
		if kept && !slices.ContainsFunc(auth.Users, func(user member.User) bool { return string(user.Name) == name }) {
			changes = append(changes, func(ctx context.Context) error { return u.remove(ctx, name) })
		}
	}
	for _, user := range auth.Users {
		changes = append(changes, func(ctx context.Context) error { return u.keep(ctx, user, rolePrefix+string(user.Name)) })
	}
	if auth.Enabled {
		changes = append(changes,
			func(ctx context.Context) error { return u.keep(ctx, auth.RootUser(clientTLS), member.Root) },
			func(ctx context.Context) error { return errOf(u.AuthEnable(ctx, &pb.AuthEnableRequest{})) })
	}
	return changes, nil
}

type users struct {
	pb.AuthClient
	password func(member.User) string
}

func errOf[T any](_ T, err error) error { return err }

func unless(harmless, err error) error {
	if is(err, harmless) {
		return nil
	}
	return err
}

func (u users) remove(ctx context.Context, name string) error {
	if err := unless(rpctypes.ErrUserNotFound, errOf(u.UserDelete(ctx, &pb.AuthUserDeleteRequest{Name: name}))); err != nil {
		return err
	}
	return errOf(u.RoleDelete(ctx, &pb.AuthRoleDeleteRequest{Role: rolePrefix + name}))
}

// keep makes the role first, so that no user exists without the mark of being kept.
func (u users) keep(ctx context.Context, user member.User, role string) error {
	if err := unless(rpctypes.ErrRoleAlreadyExist, errOf(u.RoleAdd(ctx, &pb.AuthRoleAddRequest{Name: role}))); err != nil {
		return err
	}
	if role != member.Root {
		if err := u.permit(ctx, role, user.Permissions); err != nil {
			return err
		}
	}
	name := string(user.Name)
	has, err := u.UserGet(ctx, &pb.AuthUserGetRequest{Name: name})
	switch {
	case is(err, rpctypes.ErrUserNotFound): // etcd would ignore a hash here, and take the password to be empty.
		_, err = u.UserAdd(ctx, &pb.AuthUserAddRequest{Name: name, Password: u.password(user)})
	case err == nil && (role != member.Root || user.Password): // An adopted root keeps its own, unless ours is the only way in.
		err = u.setPassword(ctx, user)
	}
	if err != nil {
		return err
	}
	err = errOf(u.UserGrantRole(ctx, &pb.AuthUserGrantRoleRequest{User: name, Role: role}))
	// A user that was there before, as in an adopted cluster, may do only what the spec says from now on.
	for _, other := range has.GetRoles() {
		if err == nil && other != role && role != member.Root {
			err = errOf(u.UserRevokeRole(ctx, &pb.AuthUserRevokeRoleRequest{Name: name, Role: other}))
		}
	}
	return err
}

func (u users) setPassword(ctx context.Context, user member.User) error {
	// The password is 160 random bits, which no slow hash would make any safer.
	hash, err := bcrypt.GenerateFromPassword([]byte(u.password(user)), bcrypt.MinCost)
	if err != nil {
		return err
	}
	return errOf(u.UserChangePassword(ctx, &pb.AuthUserChangePasswordRequest{Name: string(user.Name), HashedPassword: base64.StdEncoding.EncodeToString(hash)}))
}

func (u users) permit(ctx context.Context, role string, permissions []member.Permission) error {
	has, err := u.RoleGet(ctx, &pb.AuthRoleGetRequest{Role: role})
	surplus := has.GetPerm()
	for i := 0; i < len(permissions) && err == nil; i++ {
		wanted := rangeOf(permissions[i])
		surplus = slices.DeleteFunc(surplus, func(p *authpb.Permission) bool {
			return string(p.GetKey()) == string(wanted.GetKey()) && string(p.GetRangeEnd()) == string(wanted.GetRangeEnd())
		})
		_, err = u.RoleGrantPermission(ctx, &pb.AuthRoleGrantPermissionRequest{Name: role, Perm: wanted})
	}
	for i := 0; i < len(surplus) && err == nil; i++ {
		_, err = u.RoleRevokePermission(ctx, &pb.AuthRoleRevokePermissionRequest{Role: role, Key: surplus[i].GetKey(), RangeEnd: surplus[i].GetRangeEnd()})
	}
	return err
}

func rangeOf(permission member.Permission) *authpb.Permission {
	key, end := []byte{0}, []byte{0}
	if permission.Prefix != "" {
		// A prefix is UTF-8, so its last byte is never 0xff.
		key, end = []byte(permission.Prefix), []byte(permission.Prefix)
		end[len(end)-1]++
	}
	return &authpb.Permission{PermType: accesses[permission.Access], Key: key, RangeEnd: end}
}
