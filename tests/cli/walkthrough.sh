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

test_readme_leads_to_the_planted_cause() {
    enter_checkout
    replay README.md
    grep -q 'caused by .* cache-flusher (compositor), sleeping' screen
    PATH=$PWD/build:$PATH bash -c "$(sed -n 's/.*  \(ktrace2fxt --why .*\)/\1/p' screen) --html" >page.html
    grep -q 'cache-flusher was sleeping' page.html
}

# The build before the && has made the program under test.
test_first_command_of_the_readme() {
    enter_checkout
    local command
    command=$(blocks sh README.md | head -1)
    bash -c "${command##*&& }" 2>"$stderr"
    expect 0 --check out.fxt
}

test_table_of_the_readme() {
    enter_checkout
    capture good-late-mutex IN
    capture good-late-none OLD
    local arguments code codes=()
    while read -ra arguments; do
        code=0
        "$program" "${arguments[@]}" >"$stdout" 2>"$stderr" </dev/null || code=$?
        [[ -s $stdout || -s part.fxt ]] || fail "no output from: ${arguments[*]}"
        codes+=("$code")
    done < <(grep -oE '\? \| \[.-[^]]*' "$root/README.md" | sed 's/^[^-]*//; s/.$//')
    equal "${codes[*]}" "0 0 0 0 0 4 4 0 0 0"
}

test_walkthrough() {
    enter_checkout
    replay docs/walkthrough.md
    grep -q 'the kernel mutex 0xffffffff0030d800' diagnosis.html
    expect 0 --check why.fxt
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
