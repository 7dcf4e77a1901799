#!/usr/bin/env bash
# --help, the man page, the manual and the completions must list the same options.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

completions=$root/tools/packaging/completions

long_options() {
    grep -oE -- '--[a-z][a-z-]+' | sort -u
}

lists_the_options() {
    long_options | diff <("$program" --help | grep -oE '^  (-., |    )--[a-z-]+' | long_options) -
}

test_man_page() {
    grep -A1 '^\.TP' "$root/tools/packaging/ktrace2fxt.1.in" | sed 's/\\-/-/g' |
        lists_the_options
}

test_manual() {
    grep '^| `-' "$root/docs/command-line.md" | cut -d'|' -f2 | lists_the_options
}

test_zsh_completion() {
    lists_the_options <"$completions/_ktrace2fxt"
}

test_fish_completion() {
    sed -n 's/.* -l \([a-z-]*\).*/--\1/p' "$completions/ktrace2fxt.fish" | lists_the_options
}

# Prints what bash offers for the last of the words.
complete_in_bash() {
    source "$completions/ktrace2fxt.bash"
    COMP_WORDS=(ktrace2fxt "$@")
    COMP_CWORD=$#
    _ktrace2fxt
    echo "${COMPREPLY[*]}"
}

test_bash_completion() {
    complete_in_bash -- | lists_the_options
    equal "$(complete_in_bash --groups sched,sys)" sched,syscall
    equal "$(complete_in_bash --groups = sys)" syscall
}

test_completions_offer_the_generations_that_exist() {
    local names name
    names=$(complete_in_bash --generation '')
    expect 2 --generation unheard-of
    for name in $names; do
        said " $name\b"
    done
    grep -qF "($names)" "$completions/_ktrace2fxt"
    grep -qF "'$names'" "$completions/ktrace2fxt.fish"
}

run_tests
