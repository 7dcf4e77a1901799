# Completion of ktrace2fxt for fish.

complete -c ktrace2fxt -l dump -d 'Print one line for each record'
complete -c ktrace2fxt -l check -d 'Say what is wrong with the file'
complete -c ktrace2fxt -l stats -d 'Say where the time went'
complete -c ktrace2fxt -l json -d 'Print a dump, a check or statistics as JSON'
complete -c ktrace2fxt -l groups -x -d 'Keep these categories' \
    -a '(__fish_append , arch channel ipc irq lifecycle probe sched syscall tasks unknown vcpu vm)'
complete -c ktrace2fxt -l from -x -d 'Start this long after the first event'
complete -c ktrace2fxt -l to -x -d 'End this long after the first event'
complete -c ktrace2fxt -l process -x -d 'Keep the events of this process'
complete -c ktrace2fxt -l thread -x -d 'Keep the events of this thread'
complete -c ktrace2fxt -l ticks-per-second -x -d 'The clock rate, if it is missing or wrong'
complete -c ktrace2fxt -l generation -x -d 'The kind of kernel, if it is misjudged' \
    -a 'magenta-v1 magenta-v2 2016-09 2017-03 2017-04-03 2017-04-13 2017-10 2017-11 2018-03 2018-05 2018-09 2019 2020 2021 2022'
complete -c ktrace2fxt -l wakeups -d 'Add records that show the wait for a CPU'
complete -c ktrace2fxt -l provider-id -x -d 'So that cat can join the output to another trace'
complete -c ktrace2fxt -l force -d 'Overwrite a capture or an archive, but never the input'
complete -c ktrace2fxt -l report -r -d 'Account for every record, in JSON'
complete -c ktrace2fxt -l strict -d 'Exit with 3 after any warning'
complete -c ktrace2fxt -l progress -d 'Show how far the reading is'
complete -c ktrace2fxt -s q -l quiet -d 'Leave out warnings and the summary'
complete -c ktrace2fxt -s h -l help -d 'Print the usage'
complete -c ktrace2fxt -s V -l version -d 'Print the version'
