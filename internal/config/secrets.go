package config

import "regexp"

// Hidden stands for a secret.
const Hidden = "<hidden>"

const secretWords = `(?:secret|passw|\bpass\b|_pass\b|pwd|token|credential|signature|authorization|cookie|(?:access|account|api|private|encryption|license)[._-]?key|_key\b)`

// HideSecrets returns the properties with Hidden for each value whose name suggests a secret, for
// the same after such a name within a value, as in NAME=VALUE, and for the password of a URL.
func (p Properties) HideSecrets() Properties {
	shown := Properties{}
	if len(p) == 0 {
		return shown
	}
	secretName := regexp.MustCompile(`(?i)` + secretWords)
	assignment := regexp.MustCompile(`(?i)(` + secretWords + `[\w.-]*["']?\s*[=:]).*`)
	password := regexp.MustCompile(`(://[^/:@\s]*:)\S+@`)
	for name, value := range p {
		if secretName.MatchString(name) {
			value = Hidden
		}
		shown[name] = password.ReplaceAllString(assignment.ReplaceAllString(value, "${1}"+Hidden), "${1}"+Hidden+"@")
	}
	return shown
}
