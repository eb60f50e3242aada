package plan

type Entry struct {
	Later bool `json:"later,omitempty" needs:"Later"`
}
