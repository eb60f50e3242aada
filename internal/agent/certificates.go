package agent

import (
	"quorate.dev/quorate/internal/wire/pki"
)

// InspectCertificates reads the member's certificates again if they have been issued anew.
func (a *Agent) InspectCertificates() {
	a.inspecting.Lock()
	defer a.inspecting.Unlock()
	dir := pki.Dir(a.config.CertDir)
	issued, _ := dir.Read(pki.Issued)
	if known := a.known(); string(issued) == known.issued && known.certificates.Trust != "" {
		return
	}
	found := pki.Inspect(dir)
	a.update(func(f *facts) { f.issued, f.certificates = string(issued), found })
}
