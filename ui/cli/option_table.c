#include "ui/cli/option_table.h"

#define RECORD (1U << COMMAND_RECORD)
#define DUMP (1U << COMMAND_DUMP)
#define CRASH (1U << COMMAND_CRASH)
#define TRACE (1U << COMMAND_TRACE)
#define LOAD (1U << COMMAND_LOAD)
#define DIFF (1U << COMMAND_DIFF)
#define RESOLVE (1U << COMMAND_RESOLVE)
#define CAPTURING (RECORD | DUMP | CRASH | TRACE)
#define ANY (~0U)

const struct option_entry option_table[OPTION_COUNT] = {
	[OPTION_PID] = { "pid", 'p', RECORD | DUMP | TRACE, "PID,...",
			 "what to look at; a name serves if only one process has it" },
	[OPTION_CHILDREN] = { "children", 0, CAPTURING, NULL,
			      "descendants too, present and future" },
	[OPTION_DUMP] = { "dump", 0, DUMP | CRASH, NULL, "print every thread's stack once" },
	[OPTION_REPEAT] = { "repeat", 0, DUMP, "N",
			    "N dumps, -d apart (default 1s), marking what never moved" },
	[OPTION_CORE] = { "core", 0, DUMP, "FILE",
			  "dump this core file, of any supported architecture" },
	[OPTION_EXE] = { "exe", 0, DUMP, "FILE",
			 "the core's program, if it is not where the core says" },
	[OPTION_SYSROOT] = { "sysroot", 0, DUMP, "DIR",
			     "look for the core's files under DIR first" },
	[OPTION_LOAD] = { "load", 0, LOAD, "FILE",
			  "a saved JSON dump, or recordings, which are summed" },
	[OPTION_DIFF] = { "diff", 0, DIFF, NULL,
			  "what changed between two recordings, which follow" },
	[OPTION_FROM] = { "from", 0, LOAD | DIFF, "T",
			  "only the part of a recording from T after its start" },
	[OPTION_TO] = { "to", 0, LOAD | DIFF, "T", "only the part up to T after its start" },
	[OPTION_TRACE] = { "trace", 0, TRACE, "CALL,...",
			   "a backtrace at each such system call; slows the target" },
	[OPTION_FAILED] = { "failed", 0, TRACE, NULL, "trace only the calls that fail" },
	[OPTION_RESOLVE] = { "resolve", 0, RESOLVE, "FILE",
			     "name hex addresses in FILE, given or on standard input" },
	[OPTION_STALLS] = { "stalls", 0, RECORD | LOAD, "T",
			    "print each stall of T or more as it ends: 50ms" },
	[OPTION_RATE] = { "rate", 'F', RECORD, "HZ", "samples a second (default 99)" },
	[OPTION_DURATION] = { "duration", 'd', CAPTURING, "T", "stop after T: 10, 1.5, 500ms, 2m" },
	[OPTION_OUTPUT] = { "output", 'o', ANY, "FILE",
			    "write to FILE, with no live view; - is standard output" },
	[OPTION_FORMAT] = { "format", 0, RECORD | LOAD | DIFF, "F",
			    "text, folded, flamegraph, speedscope, pprof, trace\n"
			    "                    or recording" },
	[OPTION_JSON] = { "json", 'j', ANY & ~DIFF, NULL, "write JSON" },
	[OPTION_CPU] = { "cpu", 0, RECORD | LOAD | DIFF, NULL,
			 "count CPU time only, not wall-clock time" },
	[OPTION_KERNEL] = { "kernel", 0, RECORD | DUMP, NULL,
			    "kernel frames too, where permitted" },
	[OPTION_CMDLINE] = { "cmdline", 0, RECORD | DUMP | CRASH | LOAD, NULL,
			     "command lines too, which may hold secrets" },
	[OPTION_THREAD] = { "thread", 0, CAPTURING, "PATTERN",
			    "only threads with this ID, or a name like this glob" },
	[OPTION_FRAMES] = { "frames", 0, CAPTURING | LOAD, "F",
			    "mixed (default); all, the interpreter's too; native" },
	[OPTION_LOCALS] = { "locals", 0, DUMP | CRASH, NULL,
			    "arguments and local variables too; may show secrets" },
	[OPTION_SAMPLER] = { "sampler", 0, RECORD | DUMP, "S",
			     "auto (default); perf, which never stops a thread; ptrace" },
	[OPTION_UNWINDER] = { "unwinder", 0, CAPTURING, "U", "libdw (default) or libunwind" },
	[OPTION_NO_LINES] = { "no-lines", 0, ANY, NULL,
			      "symbols only: no source lines, no inlined frames" },
	[OPTION_DEBUG_DIR] = { "debug-dir", 0, ANY, "DIR",
			       "look for debug files here too; may repeat" },
	[OPTION_MAX_FRAMES] = { "max-frames", 0, CAPTURING, "N",
				"end a stack after N frames (default 65536)" },
	[OPTION_TIMEOUT] = { "timeout", 0, ANY, "T",
			     "how long a dump, or a silent server, may take (default 5s)" },
	[OPTION_HELP] = { "help", 'h', ANY, NULL, "print this" },
	[OPTION_VERSION] = { "version", 'V', ANY, NULL, "print the version" },
};

void option_table_print_help(FILE *stream)
{
	fputs("Shows where every thread of a native process is, on the CPU or blocked.\n"
	      "\n"
	      "  livestack -p PID                    a live view\n"
	      "  livestack -- PROG [ARG...]          the same for a program that it starts\n"
	      "  livestack -p PID -d 10 -o FILE      a profile\n"
	      "  livestack --load FILE.livestack...  a saved recording, as a view or a profile\n"
	      "  livestack --diff BEFORE AFTER       what changed between two recordings\n"
	      "  livestack --dump -p PID             one snapshot, fit for a bug report\n"
	      "  livestack --dump -- PROG [ARG...]   the same when PROG crashes, or after -d\n"
	      "  livestack --dump --core FILE        the same from a core file\n"
	      "  livestack --stalls 50ms -p PID      each freeze, and who held the lock\n"
	      "  livestack --trace CALL -p PID       a backtrace at each such system call\n"
	      "  livestack --load DUMP.json          a saved dump, with names found since\n"
	      "  livestack --resolve FILE [ADDR...]  names for the addresses in a dump\n"
	      "\n",
	      stream);
	for (const struct option_entry *entry = option_table; entry < option_table + OPTION_COUNT;
	     entry++) {
		int width = entry->letter ? fprintf(stream, " -%c, ", entry->letter)
					  : fprintf(stream, " ");
		width += fprintf(stream, "--%s %s", entry->name, entry->value ? entry->value : "");
		fprintf(stream, "%*s%s\n", 20 - width, "", entry->help);
	}
	fputs("\nExit status: 0 done; 1 a dump with some stack incomplete; 2 nothing could be\n"
	      "done; 64 usage. With PROG: its own status, 124 if a dump's -d ended it, or 126\n"
	      "or 127 if it could not start.\n",
	      stream);
}
