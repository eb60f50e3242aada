package agent

import (
	"quorate.dev/quorate/internal/wire/pki"
)

// InspectCertificates reads the member's certificates again if they have been issued anew.
// What cannot be read is not taken for changed, which would restart etcd: the last reading stands.
func (a *Agent) InspectCertificates() { _ = a.inspectCertificates() }

func (a *Agent) inspectCertificates() error {
	a.inspecting.Lock()
	defer a.inspecting.Unlock()
	dir := pki.Dir(a.config.CertDir)
	issued, _ := dir.Read(pki.Issued)
	if known := a.known(); string(issued) == known.issued && known.certificates.Trust != "" {
		return nil
	}
	found, err := pki.Inspect(dir)
	if err == nil {
		a.update(func(f *facts) { f.issued, f.certificates = string(issued), found })
	}
	return err
}
