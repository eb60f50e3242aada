package dbfile

import (
	"encoding/binary"
	"os"

	"quorate.dev/quorate/internal/core/member"
)

// Tenancy reads whether auth is on, and whether there are users. Asking etcd would add an entry to its log.
func Tenancy(path string) (member.Tenancy, error) {
	file, err := os.Open(path)
	if err != nil {
		return member.Tenancy{}, err
	}
	defer file.Close()
	d := &database{from: file}
	meta := d.meta()
	tenancy := member.Tenancy{Auth: member.AuthOff}
	if key, value := d.floor(d.bucket(meta, "auth"), []byte("authEnabled")); string(key) == "authEnabled" && d.read(value, 1)[0] == 1 {
		tenancy.Auth = member.AuthOn
	}
	users := d.bucket(meta, "authUsers")
	header := d.read(users, headerSize)
	count := binary.NativeEndian.Uint16(header[10:])
	if count == 2 && binary.NativeEndian.Uint16(header[8:]) == leafPage {
		if key, _ := d.floor(users, []byte(member.Root)); string(key) == member.Root {
			count--
		}
	}
	if tenancy.SeveralUsers = count > 1; d.failed {
		return member.Tenancy{}, errUnreadable
	}
	return tenancy, nil
}
