# shellcheck shell=bash disable=SC2207 # compgen prints words.
# bash completion for livestack. It needs the bash-completion package.

# Completes the last item of a list with commas.
_livestack_list() {
	local head=${cur%"${cur##*,}"}
	COMPREPLY=($(compgen -P "$head" -W "$1" -- "${cur##*,}"))
}

_livestack() {
	# shellcheck disable=SC2034 # _init_completion sets them all.
	local cur prev words cword split i
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	_init_completion -s || return

	case $prev in
	-p | --pid)
		# compgen -W expands its words, and anyone can name a process.
		_livestack_list "$(ps -A -o pid= -o comm= | tr -s ' ' '\n' | grep -x '[[:alnum:]_.+-]*')"
		;;
	--trace)
		_livestack_list 'accept4 clone close connect execve fsync futex ioctl kill mmap openat
			read recvfrom rename sendto socket unlink write'
		;;
	-o | --output | --core | --exe | --load | --resolve) _filedir ;;
	--cgroup | --debug-dir | --sysroot) _filedir -d ;;
	--format) COMPREPLY=($(compgen -W 'text folded flamegraph speedscope pprof trace recording' -- "$cur")) ;;
	--sampler) COMPREPLY=($(compgen -W 'auto perf ptrace' -- "$cur")) ;;
	--group) COMPREPLY=($(compgen -W 'process program container' -- "$cur")) ;;
	--frames) COMPREPLY=($(compgen -W 'mixed all native' -- "$cur")) ;;
	--unwinder) COMPREPLY=($(compgen -W 'libdw libunwind' -- "$cur")) ;;
	-F | --rate | -d | --duration | --every | --keep | --from | --to | --max-frames | --repeat | --stalls | --thread | --timeout) ;;
	*)
		[[ $cur != -* && " ${words[*]} " =~ \ --(load|diff)[\ =] ]] && _filedir && return
		COMPREPLY=($(compgen -W '--children --core --cpu --debug-dir --dump --duration --exe
			--failed --format --help --json --kernel --load --max-frames --no-lines --output
			--pid --rate --repeat --resolve --sampler --sysroot --thread --timeout --trace
			--all --cgroup --cmdline --frames --locals --no-cache --unwinder --version
			--group --diff --every --keep --from --to --stalls' -- "$cur"))
		;;
	esac
}

complete -F _livestack livestack
