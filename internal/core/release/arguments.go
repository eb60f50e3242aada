package release

import "strings"

// ParseArguments reads the flags in a command line of etcd's, by their names without dashes. etcd takes no other
// arguments, so a word that follows a flag with no value is its value, and any other is the program's name.
func ParseArguments(words []string) map[string]string {
	flags := map[string]string{}
	for i, word := range words {
		if !strings.HasPrefix(word, "-") {
			continue
		}
		name, value, valued := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case valued:
		case i+1 < len(words) && !strings.HasPrefix(words[i+1], "-"):
			value = words[i+1]
		default:
			value = "true"
		}
		flags[name] = value
	}
	return flags
}
