#!/usr/bin/env bash
# --help, the man page, the manual and the completions must list the same options, and the manual
# must be short, with every warning and no broken link.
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
    sed -n '/^## Options/,/^## /p' "$root/docs/command-line.md" | grep '^| `-' | cut -d'|' -f2 |
        lists_the_options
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

test_manual_has_every_warning() {
    local codes code
    codes=$(grep '^DIAGNOSTIC(' "$root/src/base/diagnostic_table.h" | cut -d'"' -f2)
    for code in $codes; do
        grep -qF "\`$code\`" "$root"/docs/*.md || fail "the manual lacks the warning $code"
    done
}

test_manual_is_short() {
    local words
    words=$(cat "$root"/README.md "$root"/docs/*.md | wc -w)
    ((words <= 20000)) || fail "the manual has $words words"
}

# Prints the anchor of each heading, as GitHub makes it.
anchors() {
    sed -n 's/^##* //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_links_lead_somewhere() {
    local page link target
    for page in "$root"/README.md "$root"/docs/*.md; do
        while IFS= read -r link; do
            target=$page
            [[ $link == \#* ]] || target=${page%/*}/${link%#*}
            [[ -e $target ]] || fail "$page: no file for $link"
            [[ $link != *\#* ]] || grep -qxF -- "${link#*#}" <(anchors "$target") ||
                fail "$page: no heading for $link"
        done < <(grep -oE '\]\([^):]+\)' "$page" | tr -d '])(')
    done
}

run_tests
