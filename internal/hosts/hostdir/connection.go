package hostdir

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

// Connection implements cluster.Handle.
func (h *Handle) Connection(ctx context.Context, user member.UserName) (cluster.Connection, error) {
	if _, err := h.Survey(ctx); err != nil {
		return cluster.Connection{}, err
	}
	record := h.Record()
	if user != member.Root && !slices.ContainsFunc(record.Spec.Auth.Users, func(listed member.User) bool { return listed.Name == user }) {
		return cluster.Connection{}, fmt.Errorf("there is no user %q; add it to spec.auth.users", user)
	}
	username, _ := h.dir.User(user).Read(pki.Username) // Only a user with a password has these.
	password, _ := h.dir.User(user).Read(pki.PasswordFile)
	withTLS := record.Template.TLSFor(member.User{Name: user, Password: len(password) > 0})
	connection := cluster.Connection{Endpoints: endpointsOf(record, withTLS), Username: string(username), Password: string(password)}
	if withTLS {
		connection.CACert, connection.Cert, connection.Key = h.dir.userFile(user, pki.CACert), h.dir.userFile(user, pki.TLSCert), h.dir.userFile(user, pki.TLSKey)
	}
	return connection, nil
}

// Probe implements cluster.Handle.
func (h *Handle) Probe(ctx context.Context, options load.Options) (func(context.Context) (load.Result, error), error) {
	connection, err := h.Connection(ctx, member.Root)
	if err != nil {
		return nil, err
	}
	var files pki.Source = h.dir.User(member.Root)
	if options.Login != nil {
		files = options.Login
	}
	client, err := load.DialWith(connection.Endpoints, files)
	if err != nil {
		return nil, err
	}
	run, err := load.Start(ctx, client, options)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return func(ctx context.Context) (load.Result, error) {
		defer client.Close()
		return run.Finish(ctx)
	}, nil
}
