package member

import (
	"fmt"
	"strconv"
	"strings"
)

// Key is one of etcd's keys, or the start of some. It may be any bytes, so as text it has Go's escapes for
// a backslash and for whatever does not print.
type Key string

func (k Key) String() string {
	quoted := strconv.Quote(string(k))
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// ParseKey undoes String.
func ParseKey(text string) (Key, error) {
	if !strings.Contains(text, `\`) {
		return Key(text), nil
	}
	key, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	if err != nil {
		return "", fmt.Errorf(`in the key %s, a backslash must begin an escape such as \xff or \n; write \\ for a backslash`, text)
	}
	return Key(key), nil
}

// MarshalText keeps bytes that JSON would replace.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText undoes MarshalText.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKey(string(text))
	return err
}

// Span is one key, or every key that begins with it.
type Span struct {
	Key    Key  `json:"key,omitempty"`
	Prefix bool `json:"prefix,omitempty"`
}

// Has leaves out the empty key, which only marks where an epoch begins.
func (s Span) Has(key []byte) bool {
	if s.Prefix && len(key) > len(s.Key) {
		return string(key[:len(s.Key)]) == string(s.Key)
	}
	return len(key) > 0 && string(key) == string(s.Key)
}
