package config

import (
	"regexp"
	"slices"
	"sync"
)

// Hidden stands for a secret.
const Hidden = "<hidden>"

// secretWord ends where a word does, so that a tokenizer is none. A key is one if it ends a name, or has one of these words before it.
const secretWord = `(?:(?i:secrets?|password|passwd|passphrase|pwd|token|credentials?|signature|authorization|cookie|(?:access|account|api|private|encryption)[._-]?key)(?:[^a-z]|$)` +
	`|(?:^|[._-])(?i:pass|key)(?:$|[=:]))`

type secretPatterns struct{ name, rest, login *regexp.Regexp }

var patterns = sync.OnceValue(func() secretPatterns {
	return secretPatterns{regexp.MustCompile(secretWord), regexp.MustCompile(`(?s)(` + secretWord + `).+`), regexp.MustCompile(`(\w:)[^\s/:]\S*@`)}
})

// HideSecrets returns the properties with Hidden for each value whose name suggests a secret, for all that follows
// such a word within a value, as in NAME=VALUE or --NAME VALUE, and for the password in USER:PASSWORD@HOST.
func (p Properties) HideSecrets() Properties {
	shown, find := Properties{}, patterns()
	for name, value := range p {
		switch {
		case slices.ContainsFunc(table, func(s setting) bool { return s.name == name }):
			shown[name] = find.login.ReplaceAllString(value, "${1}"+Hidden+"@")
		case find.name.MatchString(name):
			shown[name] = Hidden
		default:
			shown[name] = find.login.ReplaceAllString(find.rest.ReplaceAllString(value, "${1}"+Hidden), "${1}"+Hidden+"@")
		}
	}
	return shown
}
