package archive

import (
	"encoding/binary"
	"fmt"

	"quorate.dev/quorate/internal/core/member"
)

// Signed is a run of revisions with one author.
type Signed struct {
	First, Last int64
	member.Author
}

// signedSize is that of the two revisions and the flag, which the user's name follows.
const signedSize = 17

// Signed reads a record of an author.
func (r Record) Signed() (Signed, error) {
	if len(r.Data) < signedSize {
		return Signed{}, fmt.Errorf("%w: the record of a user is cut short", ErrDamaged)
	}
	first, last := r.Numbers()
	return Signed{first, last, member.Author{LeaseEnded: r.Data[16] == 1, User: member.UserName(r.Data[signedSize:])}}, nil
}

// appendAuthors takes one for each revision from the first on.
func appendAuthors(to []byte, first int64, authors []member.Author) []byte {
	for from, next := 0, 0; from < len(authors); from = next {
		for next < len(authors) && authors[next] == authors[from] {
			next++
		}
		if author := authors[from]; author != (member.Author{}) {
			record := numbers(TagAuthor, first+int64(from), first+int64(next-1))
			record.Data, _ = binary.Append(record.Data, binary.BigEndian, author.LeaseEnded)
			record.Data = append(record.Data, author.User...)
			to = record.Append(to)
		}
	}
	return to
}
