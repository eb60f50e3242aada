package hostdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/pki"
)

// endpointsFile holds the client URLs, joined by commas, beside a user's credentials.
const endpointsFile = "endpoints"

// Credentials holds the CAs, and root's client files.
func (d Dir) Credentials() pki.Dir { return pki.Dir(d.Path("pki")) }

// Coordinator holds the files with which the command line reaches agents.
func (d Dir) Coordinator() pki.Dir { return pki.Dir(d.Path("pki", "coordinator")) }

// User holds what an application needs to be one of the cluster's users.
func (d Dir) User(name member.UserName) pki.Dir {
	if name == member.Root {
		return d.Credentials()
	}
	return pki.Dir(d.Path("users", string(name)))
}

// Authority reads the cluster's CAs.
func (d Dir) Authority() (pki.Authority, error) { return d.Credentials().Authority() }

// createCredentials makes the CAs of a new cluster, unless a person has put a lost one's in place. Its first
// record gets no key, since it is passed around as a seed.
func (d Dir) createCredentials(record *register.Record, document *v1alpha1.EtcdCluster) error {
	authority, err := d.Authority()
	if errors.Is(err, fs.ErrNotExist) {
		authority, err = pki.NewAuthority(time.Now())
	}
	if err == nil {
		authority, err = withUsersOwn(authority, document, nil)
	}
	if err != nil {
		return err
	}
	record.Rotation = authority.Rotation()
	if err := errors.Join(d.keepOutOfGit(), d.Credentials().Write(authority.File())); err != nil {
		return fmt.Errorf("store the cluster's certificates: %w", err)
	}
	return d.provide(record)
}

// keepOutOfGit keeps private keys from reaching a repository by way of `git add .`. The record holds the
// CAs once they have been rotated. A user's own .gitignore is added to.
func (d Dir) keepOutOfGit() error {
	const name, secrets = ".gitignore", "\n# Quorate's private keys and data\n/cluster.json\n/pki/\n/users/\n/data/\n"
	own, err := pki.Dir(d).Read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return pki.Dir(d).Write(pki.Files{name: []byte("*\n")})
	case err != nil || string(own) == "*\n" || strings.Contains(string(own), secrets):
		return err
	}
	file, err := os.OpenFile(d.Path(name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(secrets)
	return errors.Join(err, file.Close())
}

// withUsersOwn takes in the directories that a document names. The record is nil for a new cluster.
func withUsersOwn(authority pki.Authority, document *v1alpha1.EtcdCluster, record *register.Record) (_ pki.Authority, err error) {
	spec, now := &document.Spec, time.Now()
	if spec.TLS.Issuer != nil {
		return nil, errors.New("spec.tls.issuer: cert-manager is only on Kubernetes; put the CA in a directory, and name that in spec.tls.ca")
	}
	unfounded := record == nil || record.Founding == nil
	if spec.TLS.CA != "" {
		authority, err = authority.Bring(pki.Dir(spec.TLS.CA), unfounded, now)
	} else if !unfounded { // Until then, the CAs may be a lost cluster's that a person has put in place.
		authority, err = authority.Unbring(false, now)
	}
	if err != nil {
		return nil, fmt.Errorf("spec.tls.ca: %w", err)
	}
	if spec.Adopt != nil && spec.Adopt.Credentials != "" && (unfounded || record.Founding.Progress.Adopting) {
		if _, err = os.ReadDir(spec.Adopt.Credentials); err == nil {
			authority, err = authority.Adopting(pki.Dir(spec.Adopt.Credentials), now)
		}
		if err != nil {
			return nil, fmt.Errorf("spec.adopt.credentials: %w", err)
		}
	}
	return authority, nil
}

// takeCredentials reads those directories again, and reports whether anything in them is new.
func (d Dir) takeCredentials(record *register.Record, document *v1alpha1.EtcdCluster) (bool, error) {
	before := record.Rotation
	err := record.UpdateAuthority(d.Credentials(), func(current pki.Authority) (pki.Authority, error) {
		return withUsersOwn(current, document, record)
	})
	return record.Rotation != before, err
}

// provide brings the directory's own credentials, and its users', up to date with the record.
func (d Dir) provide(record *register.Record) error {
	now := time.Now()
	authority, err := d.Credentials().Refresh(record.Authority, now)
	if err != nil {
		return err
	}
	auth, clientTLS := record.Spec.Auth, record.Template.ClientTLS
	err = d.Coordinator().Provide(authority.Coordinator(), now)
	listed := map[string]bool{}
	for _, user := range append([]member.User{auth.RootUser(clientTLS)}, auth.Users...) {
		listed[string(user.Name)] = true
		err = errors.Join(err, d.User(user.Name).Provide(authority.Client(user, clientTLS, pki.Copied), now))
		if !user.Password { // They may be left from another kind of credential.
			_, _ = os.Remove(d.userFile(user.Name, pki.Username)), os.Remove(d.userFile(user.Name, pki.PasswordFile))
		}
		endpoints := strings.Join(endpointsOf(record, record.Template.TLSFor(user)), ",")
		if stored, _ := d.User(user.Name).Read(endpointsFile); string(stored) != endpoints && user.Name != member.Root {
			err = errors.Join(err, d.User(user.Name).Write(pki.Files{endpointsFile: []byte(endpoints)}))
		}
	}
	former, _ := os.ReadDir(d.Path("users"))
	for _, entry := range former {
		if _, issued := os.Stat(d.Path("users", entry.Name(), pki.Issued)); issued == nil && !listed[entry.Name()] {
			err = errors.Join(err, os.RemoveAll(d.Path("users", entry.Name())))
		}
	}
	return err
}

func (d Dir) userFile(user member.UserName, name string) string {
	return string(d.User(user)) + string(os.PathSeparator) + name
}

func endpointsOf(record *register.Record, withTLS bool) []string {
	var endpoints []string
	for _, host := range record.Homes {
		endpoints = append(endpoints, host.Address.ClientURL(withTLS))
	}
	return endpoints
}
