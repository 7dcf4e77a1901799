# What the command's tests share. A test file sources this, defines functions named test_*, and
# ends with run_tests. Each function runs in an empty folder, and any failing command fails it.
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
program=${KTRACE2FXT:-$root/build/ktrace2fxt}

# Copies a file of testdata/ into the test's folder.
capture() {
    cp "$root/testdata/$1.ktrace" "${2:-in.ktrace}"
}

fail() {
    echo "$*" >&2
    return 1
}

# expect CODE ARGUMENT...: runs the program, and keeps what it prints in $stdout and $stderr.
expect() {
    local wanted=$1 code=0
    shift
    "$program" "$@" >"$stdout" 2>"$stderr" || code=$?
    [[ $code == "$wanted" ]] || fail "ktrace2fxt $*: exit code $code, not $wanted: $(<"$stderr")"
}

said() {
    grep -qE -- "$1" "$stderr" || fail "no '$1' in: $(<"$stderr")"
}

said_nothing() {
    [[ ! -s $stderr ]] || fail "unexpected message: $(<"$stderr")"
}

equal() {
    [[ $1 == "$2" ]] || fail "got '$1', not '$2'"
}

# The test's folder holds exactly these, in alphabetical order.
files_are() {
    local files
    files=$(shopt -s nullglob dotglob && echo *)
    equal "$files" "$*"
}

# json FILE EXPRESSION: prints a Python expression of `it`, the file's value.
json() {
    python3 -c "import json, sys; it = json.load(open(sys.argv[1])); print($2)" "$1"
}

run_tests() {
    local name code passed=0 failed=0
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    stdout=$scratch/stdout
    stderr=$scratch/stderr
    for name in $(compgen -A function test_); do
        mkdir "$scratch/$name"
        # Inside a condition, bash would ignore the test's own failing commands.
        set +e
        (
            set -eE
            trap 'echo "  at line $LINENO of ${BASH_SOURCE[0]##*/}" >&2' ERR
            cd "$scratch/$name"
            "$name"
        ) </dev/null
        code=$?
        set -e
        if ((code == 0)); then
            passed=$((passed + 1))
        else
            failed=$((failed + 1))
            echo "FAILED: $name"
        fi
    done
    echo "$passed passed, $failed failed"
    ((passed > 0 && failed == 0))
}
