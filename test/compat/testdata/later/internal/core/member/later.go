package member

func init() { Capabilities = append(Capabilities, "Later") }

type Template struct {
	Later bool `json:"later,omitempty" needs:"Later"`
}

type DrainOrder struct {
	Later bool `json:"later,omitempty" needs:"Later"`
}
