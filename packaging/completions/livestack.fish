# fish completion for livestack.

function __livestack_program
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    string join ' ' -- (string escape -- $words) (commandline -ct)
    true
end

function __livestack_processes
    __fish_complete_pids
    __fish_complete_proc
end

function __livestack_calls
    string split ' ' 'accept4 clone close connect execve fsync futex ioctl kill mmap openat read' \
        'recvfrom rename sendto socket unlink write'
end

function __livestack_option
    complete -c livestack -n 'not __livestack_program >/dev/null' $argv
end

complete -c livestack -f
complete -c livestack -n '__livestack_program >/dev/null' -a '(complete -C (__livestack_program))'

__livestack_option -s p -l pid -x -a '(__fish_complete_list , __livestack_processes)' -d 'The processes to look at'
__livestack_option -l children -d 'Descendants too, present and future'
__livestack_option -l all -d 'Every process that may be traced'
__livestack_option -l cgroup -r -F -d 'The processes of a cgroup, unit or container'
__livestack_option -l dump -d 'Print the stack of every thread once'
__livestack_option -l repeat -x -d 'Several dumps, marking what never moved'
__livestack_option -l core -r -F -d 'Dump a core file'
__livestack_option -l exe -r -F -d 'The program of the core'
__livestack_option -l sysroot -x -a '(__fish_complete_directories)' -d 'Where the files of the core are'
__livestack_option -l load -r -F -d 'Print a saved JSON dump, or open recordings'
complete -c livestack -n '__fish_seen_argument -l load -l diff' -F
__livestack_option -l diff -d 'What changed between two recordings'
__livestack_option -l from -x -d 'Only the part of a recording from this time on'
__livestack_option -l to -x -d 'Only the part of a recording up to this time'
__livestack_option -l trace -x -a '(__fish_complete_list , __livestack_calls)' -d 'A backtrace at each such system call'
__livestack_option -l stalls -x -d 'Print each stall of this length or more'
__livestack_option -l failed -d 'Trace only the calls that fail'
__livestack_option -l resolve -r -F -d 'Name addresses in a file'
__livestack_option -s F -l rate -x -d 'Samples a second'
__livestack_option -s d -l duration -x -d 'Stop after this long'
__livestack_option -s o -l output -r -F -d 'Write to a file, with no live view'
__livestack_option -l format -x -a 'text folded flamegraph speedscope pprof trace recording' -d 'The format of a profile'
__livestack_option -s j -l json -d 'Write JSON'
__livestack_option -l cpu -d 'Count CPU time only'
__livestack_option -l group -x -a 'process program container' -d 'What to sum the time by'
__livestack_option -l every -x -d 'Start a new file this often'
__livestack_option -l keep -x -d 'Keep only this many of those files'
__livestack_option -l kernel -d 'Kernel frames too'
__livestack_option -l cmdline -d 'Command lines too'
__livestack_option -l locals -d 'Arguments and local variables too'
__livestack_option -l thread -x -d 'Only threads with this ID or name'
__livestack_option -l sampler -x -a 'auto perf ptrace' -d 'How to capture stacks'
__livestack_option -l frames -x -a 'mixed all native' -d 'Which frames to show'
__livestack_option -l unwinder -x -a 'libdw libunwind' -d 'How to walk stacks'
__livestack_option -l no-cache -d 'Keep no decompressed DWARF on disk'
__livestack_option -l no-lines -d 'No source lines and no inlined frames'
__livestack_option -l debug-dir -x -a '(__fish_complete_directories)' -d 'Another place for debug files'
__livestack_option -l max-frames -x -d 'End a stack after this many frames'
__livestack_option -l timeout -x -d 'How long a dump may take'
__livestack_option -s h -l help -d 'Print a summary'
__livestack_option -s V -l version -d 'Print the version and the features'

functions -e __livestack_option
