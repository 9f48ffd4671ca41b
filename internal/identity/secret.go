package identity

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/storage"
)

const (
	// SecretVariable names the file that holds the secret.
	SecretVariable = "TROUPE_SECRET_FILE"
	secretBytes    = 32
)

// NewSecret returns a random secret, as text.
func NewSecret() string {
	secret := make([]byte, secretBytes)
	_, _ = rand.Read(secret) // never fails
	return hex.EncodeToString(secret)
}

// Load reads the secret from a file: the one given, or $TROUPE_SECRET_FILE, or ~/.troupe/secret.
// With create set, that last is made if it is missing, so that one machine needs no set-up.
func Load(path string, create bool) (*Authority, error) {
	if path = cmp.Or(path, os.Getenv(SecretVariable)); path == "" {
		home, err := config.DefaultHome()
		if err != nil {
			return nil, fmt.Errorf("%w; name the cluster's secret with --secret-file", err)
		}
		if path = filepath.Join(home, "secret"); create {
			if err := createSecret(path); err != nil {
				return nil, fmt.Errorf("create a secret: %w; make one with troupe keygen, and name it with --secret-file", err)
			}
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's secret: %w; name a copy of the nodes' with --secret-file or %s", err, SecretVariable)
	}
	secret, err := hex.DecodeString(strings.Trim(string(text), "\ufeff \t\r\n"))
	if err != nil || len(secret) != secretBytes {
		return nil, fmt.Errorf("%s does not hold a secret, which is %d hexadecimal digits; make one with troupe keygen", path, 2*secretBytes)
	}
	return newAuthority(secret)
}

// createSecret links a whole file into place, since several nodes may be starting at once.
func createSecret(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".secret-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(NewSecret() + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return storage.UnlessExists(os.Link(file.Name(), path))
}
