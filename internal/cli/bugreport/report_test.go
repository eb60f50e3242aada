package bugreport

import "testing"

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		"a -----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY----- b": "a [removed] b",
		"cut off: -----BEGIN PRIVATE KEY-----\nMHc":                             "cut off: [removed]",
		"key AGE-SECRET-KEY-1QQ9 here":                                          "key [removed] here",
		"token eyJhbGci.eyJleHAi.c2ln-_x.":                                      "token [removed].",
		"https://me:hunter2@example.com:9000/x":                                 "https://me:[removed]@example.com:9000/x",
		`"s3://b/x?region=a\u0026X-Amz-Signature=abc\u0026k=v"`:                 `"s3://b/x?region=a\u0026X-Amz-Signature=[removed]\u0026k=v"`,
		"https://127.0.0.1:2379/readyz?verbose=1":                               "https://127.0.0.1:2379/readyz?verbose=1",
	} {
		if got := string(Scrub([]byte(text))); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
