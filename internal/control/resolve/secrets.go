package resolve

import (
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

// Delivery is one of spec.secrets, ready to be issued.
type Delivery struct {
	pki.Request
	keys map[string]v1alpha1.CredentialFile
}

// Secret resolves one of spec.secrets. The endpoints are with TLS, or without.
func Secret(cluster *v1alpha1.EtcdCluster, secret v1alpha1.ClientSecret, authority pki.Authority, endpoints func(withTLS bool) string) Delivery {
	auth, template := Auth(cluster), Template(cluster)
	user := auth.RootUser(template.ClientTLS)
	if i := slices.IndexFunc(auth.Users, func(u member.User) bool { return string(u.Name) == secret.User }); i >= 0 {
		user = auth.Users[i]
	}
	request := authority.Client(user, template.ClientTLS, pki.Use(!secret.Copied)).With(string(v1alpha1.FileEndpoints), []byte(endpoints(template.TLSFor(user))))
	if len(secret.Keys) > 0 {
		issuer := authority.Issuer()
		request = request.With(string(v1alpha1.FileIssuerCert), issuer.Cert).With(string(v1alpha1.FileIssuerKey), issuer.Key)
	}
	// The shape is part of the request, so that a change of it makes the files stale.
	return Delivery{request.With(shapeEntry, fmt.Append(nil, secret.Keys, secret.Copied)), secret.Keys}
}

const shapeEntry = "shape"

// Files issues the Secret's entries. Stale takes the other result.
func (d Delivery) Files(now time.Time) (files pki.Files, issued []byte, _ error) {
	all, err := d.Issue(now)
	if issued = all[pki.Issued]; len(d.keys) == 0 {
		delete(all, pki.Issued)
		delete(all, shapeEntry)
		return all, issued, err
	}
	files = pki.Files{}
	for key, file := range d.keys {
		files[key] = all[string(file)]
	}
	return files, issued, err
}
