#!/usr/bin/env bash
# Runs the commands of the README and the manual as written, and compares what they print with the
# page. The recipes need Perfetto, so tests/perfetto/ runs those.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# Makes the test's folder look like the top of the repository after a build.
enter_checkout() {
    mkdir build
    ln -s "$program" build/ktrace2fxt
    ln -s "$root/testdata" testdata
}

# blocks LANGUAGE PAGE: prints the lines of the page's code blocks in that language.
blocks() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p;}" "$root/$2"
}

# Types the commands of the page's console blocks into one shell, whose screen must match them.
replay() {
    local command
    blocks console "$1" >page
    sed -n 's/^\$ //p' page | while IFS= read -r command; do
        printf 'echo %q\n%s\n' "\$ $command" "$command"
    done >session
    [[ -s session ]] || fail "$1 has no commands"
    bash session >screen 2>&1 || true
    diff -u --label "$1" page screen
}

test_readme_shows_the_planted_cause() {
    enter_checkout
    replay README.md
    grep -q '^cache-flusher was sleeping' screen
    expect 0 --dump why.fxt
    grep -q '"cache-flusher: sleeping"' "$stdout"
}

# The page shows no output for these. The build before the && has made the program under test.
test_other_commands_of_the_readme() {
    enter_checkout
    local command code codes=()
    while IFS= read -r command; do
        code=0
        bash -c "${command##*&& }" >"$stdout" 2>"$stderr" </dev/null || code=$?
        [[ -s $stdout || -s $stderr ]] || fail "no output from: $command"
        codes+=("$code")
    done < <(blocks sh README.md | grep build/ktrace2fxt)
    equal "${codes[*]}" "0 0 0 0 0 4"
    expect 0 --check out.fxt
}

test_walkthrough() {
    enter_checkout
    replay docs/walkthrough.md
}

test_other_pages() {
    enter_checkout
    local page
    for page in $(cd "$root" && grep -l '^```console' docs/*.md | grep -v 'recipes\|walkthrough'); do
        PATH=$PWD/build:$PATH replay "$page"
    done
}

test_examples_of_the_help_and_the_man_page() {
    enter_checkout
    local name
    for name in run old boot; do capture good-late-none "$name.ktrace"; done
    cp old.ktrace old1.ktrace
    cp old.ktrace old2.ktrace
    gzip <boot.ktrace >boot.ktrace.gz
    "$program" --help | tail -3 | sed 's/   .*//' >examples
    equal "$(grep -c '^  ktrace2fxt ' examples)" 3
    sed -n '/^\.EX/{n;s/\\-/-/g;p;}' "$root/tools/packaging/ktrace2fxt.1.in" >>examples
    PATH=$PWD/build:$PATH bash -e -o pipefail examples >"$stdout" 2>"$stderr" || fail "$(<"$stderr")"
    ls run.fxt boot.fxt why.fxt >/dev/null
}

run_tests
