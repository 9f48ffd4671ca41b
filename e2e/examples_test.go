package e2e_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/troupe-mr/troupe/bench/workload"
	"github.com/troupe-mr/troupe/client"
)

// shell returns the digest of what a script prints.
func (u *user) shell(script string) workload.Digest {
	u.Helper()
	expected := u.TempDir() + "/expected"
	cmd := exec.CommandContext(u.Context(), "bash", "-o", "pipefail", "-c", "("+script+") > \"$0\"", expected)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), "LC_ALL=C")
	if out, err := cmd.CombinedOutput(); err != nil {
		u.Fatalf("%v\n%s", err, out)
	}
	d, err := workload.DigestOf(u.Context(), expected)
	check(u.T, err)
	return d
}

func (u *user) wantLines(out string, want workload.Digest) {
	u.Helper()
	got, err := workload.DigestOf(u.Context(), u.path(out))
	if check(u.T, err); got.Lines != want.Lines || got.Sum != want.Sum || want.Lines == 0 {
		u.Errorf("got %+v, want %+v", got, want)
	}
}

const countWords = `tr -s ' \t\v\f\r' '\n' | grep -av '^$' | sort | uniq -c | sed -E 's/^ *([0-9]+) (.*)$/\2'$'\t''\1/'`

func TestWorkloadsAgreeWithTheShellsTools(t *testing.T) {
	for name, script := range map[string]string{
		"wordcount": "cat in/* | " + countWords,
		"sort":      "sort in/*",
		"aggregate": `awk -F'\t' '{ sum[$1] += $4 } END { for (ip in sum) print ip "\t" sum[ip] }' in/*`,
		"sessions":  `cut -f1,3 in/* | sort | awk '$1 != ip || $2 - last > 1800 { n[$1]++ } { ip = $1; last = $2 } END { for (ip in n) print ip "\t" n[ip] }'`,
		"join":      `awk -F'\t' 'NF == 2 { rank[$1] = $2; next } $2 in rank { print $2 "\t" $1 "\t" rank[$2] }' in/pages/* in/visits/*`,
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			check(t, workload.Generate(name, u.path("in"), 9e6, 7))
			u.start("examples", name, "in", "out", "--slots", "2").expect(0)
			u.wantLines("out", u.shell(script))
			if got, _ := workload.DigestOf(u.Context(), u.path("out")); name == "sort" && !got.Ascending {
				t.Error("the output is not in order")
			}
		})
	}
}

// Thousands of small files in nested directories, some of them binary, some with CRLF or a byte-order mark.
func TestWordCountOfGosOwnSource(t *testing.T) {
	u := newUser(t)
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	check(t, err)
	check(t, os.Symlink(strings.TrimSpace(string(root))+"/src/go", u.path("src")))
	var result client.Result
	check(t, json.Unmarshal([]byte(u.start("examples", "wordcount", "src", "out", "--json", "--slots=2").expect(0)), &result))
	u.wantLines("out", u.shell(`find src/ -name '[._]*' -prune -o -type f -print0 | xargs -0 awk 'FNR == 1 { sub(/^\357\273\277/, "") } 1' | `+countWords))
	if maps := result.Counter("Job Counters", "Launched map tasks"); maps > 2 {
		t.Errorf("%d map tasks on 2 slots", maps)
	}
}

func TestGrepAndInvertedIndex(t *testing.T) {
	u := newUser(t)
	u.write("in/1", "to be or\r\nnot to be")
	u.write("in/2", "\xef\xbb\xbfto do\r")
	u.start("examples", "grep", "in", "matches", "[tbd][eo]", "--reducers", "2").expect(0)
	equal(t, u.read("matches"), "3\tto\n2\tbe\n1\tdo\n")
	u.start("examples", "org.example.INVERTEDINDEX", "in", "index").expect(0)
	equal(t, strings.ReplaceAll(u.read("index"), u.path("in")+"/", ""), "be\t1\ndo\t2\nnot\t1\nor\t1\nto\t1,2\n")
}

func TestPageRank(t *testing.T) {
	u := newUser(t)
	u.write("links", "a\tb\na\tc\nb\tc\nc\ta\nd\tc\n")
	u.start("examples", "pagerank", "links", "out").expect(0)
	// The solution of a = .15 + .85c, b = .15 + .85a/2, c = .15 + .85(a/2 + b + d), d = .15.
	want, lines := []float64{1.5766, 1.4901, 0.7833, 0.15}, strings.Split(u.read("out/ranks"), "\n")
	for i, name := range []string{"c", "a", "b", "d"} {
		var rank float64
		var page string
		if _, err := fmt.Sscan(lines[i], &rank, &page); err != nil || page != name || math.Abs(rank-want[i]) > 1e-3 {
			t.Errorf("line %d is %q, want %v and %s", i, lines[i], want[i], name)
		}
	}
}

func TestOptionsGoAnywhereInEitherSpelling(t *testing.T) {
	u := newUser(t)
	u.write("in", "a;b;a")
	u.write("c.xml", `<configuration><property><name>mapred.reduce.tasks</name><value>2</value></property>
		<property><name>mapred.textoutputformat.separator</name><value>file</value></property></configuration>`)
	u.start("examples", "-Dtextinputformat.record.delimiter=;", "wordcount", "-conf", "c.xml", "in", "-D", "mapred.textoutputformat.separator==", "out",
		"-D", "io.sort.facter=5").expect(0, "did you mean io.sort.factor?")
	u.wantClean("c.xml in out out/_SUCCESS out/part-r-00000 out/part-r-00001")
	u.wantLines("out", u.shell(`printf 'a=2\nb=1\n'`))
}

func TestWrongCommandLines(t *testing.T) {
	u := newUser(t)
	u.write("in", "a")
	u.start("examples").expect(2, "name a job", "examples grep IN OUT REGEXP")
	u.start("examples", "wordcont", "in", "out").expect(2, `there is no job "wordcont"`)
	u.start("examples", "wordcount", "in").expect(2, "WordCount takes the arguments [IN OUT], and was given 1")
	u.start("examples", "pagerank", "a", "b", "c").expect(2, "[LINKS OUT]", "quote a glob")
	u.start("examples", "wordcount", "in", "out", "--memory", "lots").expect(2, "want a size")
	u.start("examples", "wordcount", "in", "out", "--memory", "512").expect(1, "give a size such as 512M")
	u.start("examples", "wordcount", "in", "out", "-Dio.sort.factor=x").expect(1, `(io.sort.factor) is "x"`)
	u.start("examples", "grep", "in", "out", "(").expect(1, "missing closing )")
	u.start("examples", "wordcount", "absent", "out").expect(1, "absent: file does not exist")
	u.wantClean("in")
}

func TestAnEmptyInputGivesAnEmptyOutput(t *testing.T) {
	u := newUser(t)
	u.write("in/_SUCCESS", "")
	u.start("examples", "sort", "in", "out", "--reducers=2").expect(0)
	u.wantClean("in in/_SUCCESS out out/_SUCCESS out/part-r-00000 out/part-r-00001")
}
