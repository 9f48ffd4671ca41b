package config

import "testing"

func TestSecretsAreHidden(t *testing.T) {
	for _, c := range [][3]string{
		{"fs.s3a.secret.key", "x", Hidden},
		{"fs.s3a.access.key", "x", Hidden},
		{"fs.azure.account.key.me", "x", Hidden},
		{"ssl.keystore.pass", "x", Hidden},
		{"DB_PASSWORD", "x", Hidden},
		{"stripeApiKey", "x", Hidden},
		{"mapreduce.map.env", "A=1,API_TOKEN=x,B=2", "A=1,API_TOKEN=" + Hidden},
		{"options", `{"password": "x"}`, `{"password"` + Hidden},
		{"db", "postgres://me:p@ss@host/db", "postgres://me:" + Hidden + "@host/db"},
		{"stripe.key", "x", Hidden},
		{"opts", "-v --password x", "-v --password " + Hidden},
		{"env", "PRIVATE_KEY=a\nb", "PRIVATE_KEY=" + Hidden},
		{"dsn", "root:x@tcp(h)/db", "root:" + Hidden + "@tcp(h)/db"},
		{"jdbc", "jdbc:oracle:thin:me/x@h", "jdbc:" + Hidden + "@h"},
		{"tokenizer.mode", "tokens", "tokens"},
		{"home", "/home/me@work", "/home/me@work"},
		{"passes", "3", "3"},
		{"site", "https://host:8080/a", "https://host:8080/a"},
	} {
		if got := (Properties{c[0]: c[1]}).HideSecrets()[c[0]]; got != c[2] {
			t.Errorf("%s=%s is shown as %s, want %s", c[0], c[1], got, c[2])
		}
	}
	// A replay needs them.
	all := Properties{}
	for _, s := range table {
		all[s.name] = "x"
	}
	for name, value := range all.HideSecrets() {
		if value != "x" {
			t.Error("the setting is hidden: ", name)
		}
	}
}
