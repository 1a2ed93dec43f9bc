#compdef livestack

_livestack_processes() {
	local -a found=(${(f)"$(ps -A -o comm=)"})
	compset -P '*,'
	_alternative 'processes:process ID:_pids' 'names:process name:compadd -a found'
}

local -a calls=(accept4 clone close connect execve fsync futex ioctl kill mmap openat read recvfrom
	rename sendto socket unlink write)

local dashes=${words[(i)--]}
if ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

_arguments -s \
	'*'{-p+,--pid=}'[the processes to look at]:process:_livestack_processes' \
	'--children[descendants too, present and future]' \
	'--all[every process that may be traced]' \
	'--cgroup=[the processes of a cgroup, unit or container]:cgroup:_files -/' \
	'--dump[print the stack of every thread once]' \
	'--repeat=[several dumps, marking what never moved]:number of dumps' \
	'--core=[dump a core file]:core file:_files' \
	'--exe=[the program of the core]:program:_files' \
	'--sysroot=[where the files of the core are]:directory:_files -/' \
	'--load=[print a saved JSON dump, or open recordings]:dump or recording:_files' \
	'--diff[what changed between two recordings]' \
	"*: :{ (( \${words[(I)--(load|diff)*]} )) && _files }" \
	'--from=[only the part of a recording from this time on]:time (10, 1.5, 500ms, 2m)' \
	'--to=[only the part of a recording up to this time]:time (10, 1.5, 500ms, 2m)' \
	"*--trace=[a backtrace at each such system call]:system call:_sequence compadd - $calls" \
	'--stalls=[print each stall of this length or more]:time:' \
	'--failed[trace only the calls that fail]' \
	'--resolve=[name addresses in a file]:ELF file:_files' \
	'(-F --rate)'{-F+,--rate=}'[samples a second]:rate in Hz' \
	'(-d --duration)'{-d+,--duration=}'[stop after this long]:time (10, 1.5, 500ms, 2m)' \
	'(-o --output)'{-o+,--output=}'[write to a file, with no live view]:file:_files' \
	'--format=[the format of a profile]:format:(text folded flamegraph speedscope pprof trace recording)' \
	'(-j --json)'{-j,--json}'[write JSON]' \
	'--cpu[count CPU time only]' \
	'--every=[start a new file this often]:time:' \
	'--keep=[keep only this many of those files]:count:' \
	'--locals[arguments and local variables too]' \
	'--group=[what to sum the time by]:grouping:(process program container)' \
	'--kernel[kernel frames too]' \
	'--cmdline[command lines too]' \
	'--thread=[only some threads]:thread ID or glob' \
	'--sampler=[how to capture stacks]:sampler:(auto perf ptrace)' \
	'--frames=[which frames to show]:frames:(mixed all native)' \
	'--unwinder=[how to walk stacks]:unwinder:(libdw libunwind)' \
	'--no-cache[keep no decompressed DWARF on disk]' \
	'--no-lines[no source lines and no inlined frames]' \
	'*--debug-dir=[another place for debug files]:directory:_files -/' \
	'--max-frames=[end a stack after this many frames]:number of frames' \
	'--timeout=[how long a dump may take]:time (10, 1.5, 500ms, 2m)' \
	'(- *)'{-h,--help}'[print a summary]' \
	'(- *)'{-V,--version}'[print the version and the features]'
