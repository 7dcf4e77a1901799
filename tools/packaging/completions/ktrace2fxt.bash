# Completion of ktrace2fxt for bash. Where this offers nothing, bash offers files.

_ktrace2fxt() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} words='' prefix=''
    # bash splits --name=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [[ $option == --generation ]]; then
        words='magenta-v1 magenta-v2 2016-09 2017-03 2017-04-03 2017-04-13 2017-10 2017-11 2018-03 2018-05 2018-09 2019 2020 2021 2022'
    elif [[ $option == --groups ]]; then
        words='arch channel contention ipc irq lifecycle memory meta oom power probe restricted sched syscall tasks unknown vcpu vm'
        prefix=${word%"${word##*,}"}
    elif [[ $word == -* ]]; then
        words='--dump --check --stats --json --html --groups --from --to --process --thread
            --diagnose --slowest --why --name --over --top --at --save --budget --fuchsiaperf --exclude
            --ticks-per-second --generation --wakeups --no-wakeups --line-buffered
            --provider-id --force --report --strict
            --merge --repair
            --progress --quiet --help --version --compare --threshold --counts-only'
    fi
    # shellcheck disable=SC2207 # the words are plain, and bash 3 has no mapfile
    COMPREPLY=($(compgen -P "$prefix" -W "$words" -- "${word#"$prefix"}"))
}

complete -o default -F _ktrace2fxt ktrace2fxt
