package access

import (
	"fmt"
	"strings"
)

// ReadSecret returns the first secret of a password file, for a client to send.
func ReadSecret(path string) (string, error) {
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	secrets, err := parseSecrets(path, text)
	if err != nil {
		return "", err
	}
	return secrets[0], nil
}

// parseSecrets returns the lines that are not blank. There are no comments, as
// a secret may begin with any character.
func parseSecrets(path string, text []byte) ([]string, error) {
	var secrets []string
	for _, line := range lines(text) {
		if line != "" {
			secrets = append(secrets, line)
		}
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("%s is empty: write the secret on its first line", path)
	}
	return secrets, nil
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// lines splits text at any line ending and trims each line.
func lines(text []byte) []string {
	all := strings.Split(lineEndings.Replace(string(text)), "\n")
	for i, line := range all {
		all[i] = strings.TrimSpace(line)
	}
	return all
}
