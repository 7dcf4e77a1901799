#!/usr/bin/env bash
# The benchmark's captures are undamaged, and the converter counts in them what the generator did.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

generate() {
    "${program%/*}/generate-ktrace" --records 100000 --new-threads 60 "$@" >in.ktrace 2>made.json
}

converts_whole() {
    generate "$@"
    expect 0 --strict --report report.json in.ktrace out.fxt
    equal "$(json report.json 'it["records"]["converted"]')" "$(json made.json 'it["records"]')"
    expect 0 --check --strict out.fxt
}

test_usual_shape() {
    converts_whole
}

test_many_cpus() {
    converts_whole --cpus 32 --live-threads 128
    equal "$(json report.json 'it["input"]["cpus"]')" 32
}

test_more_live_threads_than_indexes() {
    converts_whole --live-threads 1000
}

test_threads_that_come_and_go() {
    converts_whole --new-threads 5000
}

test_unread_messages() {
    converts_whole --unread-messages 20000
}

test_cut_is_found_where_it_was_made() {
    generate --cut
    expect 3 --report report.json in.ktrace out.fxt
    equal "$(json report.json 'it["warnings"][0]["first_offset"]')" $(($(wc -c <in.ktrace) - 16))
}

run_tests
