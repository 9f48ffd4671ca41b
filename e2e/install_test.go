package e2e_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// newDeveloper is a user who shares this machine's Go caches, and has a directory of their own first on the PATH.
func newDeveloper(t *testing.T) *user {
	t.Helper()
	u, own := newUser(t), t.TempDir()
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		value, err := exec.CommandContext(t.Context(), "go", "env", name).Output()
		check(t, err)
		u.env = append(u.env, name+"="+strings.TrimSpace(string(value)))
	}
	root, err := filepath.Abs("..")
	check(t, err)
	u.env = append(u.env, "GOBIN="+own, "PATH="+own+":"+os.Getenv("PATH"), "CHECKOUT="+root)
	// Or else Go would still be writing to the home while that is removed.
	u.bash("go telemetry off")
	return u
}

// bash runs a script that must succeed, and returns its standard output.
func (u *user) bash(script string) string {
	u.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(u.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stderr = u.dir, u.env, &complaints
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s\n%v\n%s%s", script, err, out, &complaints)
	}
	return string(out)
}

const streamLines = `printf 'b\na\nb\n' > in; troupe streaming -input in -output out -mapper cat -reducer 'uniq -c'; tr -d ' \t' < out/part-00000`

func TestTheArchiveRunsJobs(t *testing.T) {
	u := newDeveloper(t)
	u.bash(`make -C "$CHECKOUT" dist DIST="$PWD/dist" PLATFORMS=` + runtime.GOOS + "/" + runtime.GOARCH + `
		(cd dist && shasum -c SHA256SUMS); tar -xzf dist/troupe-*.tar.gz --strip-components=1 -C "$GOBIN"`)
	equal(t, u.bash(streamLines+"; examples wordcount in counts; cat counts/*"), "1a\n2b\na\t1\nb\t2\n")
	if program, err := elf.Open(strings.TrimSpace(u.bash("command -v troupe"))); runtime.GOOS == "linux" {
		check(t, err)
		equal(t, program.Section(".interp"), nil)
		check(t, program.Close())
	}
}

// The module's address is pointed at a repository of the working tree, so Go fetches it as it would a release.
func TestAModuleDependsOnARelease(t *testing.T) {
	u := newDeveloper(t)
	version := "v0.0.1-test." + strings.TrimSpace(u.bash(`
		git init -q --bare repository
		export GIT_DIR=$PWD/repository GIT_WORK_TREE=$CHECKOUT GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@localhost,DATE=2000-01-01T00:00:00Z}
		git add --all && git commit -qm release && git tag "v0.0.1-test.g$(git rev-parse --short HEAD)"
		git config --global "url.file://$GIT_DIR.insteadOf" https://github.com/troupe-mr/troupe
		echo "g$(git rev-parse --short HEAD)"`))
	u.env = append(u.env, "GOPRIVATE=github.com/troupe-mr")
	// Go's cache must not keep this repository for the real one.
	defer u.bash(`cd "$GOMODCACHE"; V=` + version + `; chmod -R u+w github.com/troupe-mr/*@$V; rm -rf github.com/troupe-mr/*@$V cache/download/github.com/troupe-mr/*/@v/$V.*
		for info in $(grep -l troupe-mr cache/vcs/*.info); do rm -rf "${info%.info}"*; done`)
	u.bash("go install github.com/troupe-mr/troupe/cmd/troupe@" + version)
	equal(t, u.bash(streamLines), "1a\n2b\n")
	equal(t, strings.Fields(u.bash("troupe version"))[1], version)

	equal(t, u.bash("troupe new job >&2; cd job; go run . ../in counts; cat counts/*"), "a\t1\nb\t2\n")
	if mod := u.bash("cat job/go.mod"); !strings.Contains(mod, "troupe "+version) || strings.Contains(mod, "replace") {
		t.Error(mod)
	}
}

func TestNewRefusesWhatWouldNotBuild(t *testing.T) {
	u := newDeveloper(t)
	u.write("taken/notes", "mine")
	u.start("troupe", "new", "taken").expect(1, "already holds notes")
	u.start("troupe", "new", "my job").expect(1, "give one with --module")
	u.start("troupe", "new", "sort").expect(1, "give one with --module")
	u.start("troupe", "new", "job", "--checkout", "taken").expect(1, "has no go.mod of")
	equal(t, tree(t, u.dir), "taken taken/notes")
}

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// follow does what a page of the manual says. It saves each block of Go under the name in its first line, runs
// each block of shell in the directory where the last one ended, and checks each block of text against what that printed.
func (u *user) follow(page string, edit *strings.Replacer) (blocks int) {
	u.Helper()
	text, err := os.ReadFile(page)
	check(u.T, err)
	var printed string
	for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
		switch blocks++; block[1] {
		case "go":
			name, _, _ := strings.Cut(strings.TrimPrefix(block[2], "// "), "\n")
			u.write(name, block[2])
			equal(u.T, u.bash("gofmt -d "+name), "")
		case "sh":
			printed, u.dir, _ = strings.Cut(u.bash(edit.Replace(block[2])+`printf '\0%s' "$PWD"`), "\x00")
		case "text":
			equal(u.T, printed, block[2])
		default:
			u.Errorf("%s has a block that cannot be checked:\n%s", page, block[0])
		}
	}
	return blocks
}

func TestTheManualsCommandsAndCode(t *testing.T) {
	u := newDeveloper(t)
	outside := u.dir
	u.dir = strings.TrimSpace(u.bash(`echo "$CHECKOUT"`))
	// The tests cannot run themselves.
	edit := strings.NewReplacer("/tmp/", outside+"/", "make test", "make -n test")
	if u.follow("../README.md", edit) == 0 {
		t.Error("the README has no commands")
	}
	if u.dir = t.TempDir(); u.follow("../docs/jobs.md", edit) == 0 {
		t.Error("the guide has no commands")
	}
}
