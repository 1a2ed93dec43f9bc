#include "ui/cli/option_table.h"

#include "resolve/base/containers.h"

#define HELP_COLUMN 21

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
			 "running processes, by ID or by a name that only one has" },
	[OPTION_CHILDREN] = { "children", 0, CAPTURING, NULL,
			      "include their descendants, present and future" },
	[OPTION_ALL] = { "all", 0, RECORD | DUMP, NULL,
			 "every process that you may trace, present and future" },
	[OPTION_CGROUP] = { "cgroup", 0, RECORD | DUMP, "PATH",
			    "the same for a cgroup, a systemd unit or a container" },
	[OPTION_THREAD] = { "thread", 0, CAPTURING | LOAD | DIFF, "PATTERN",
			    "only threads with this ID, or a name like this glob" },

	[OPTION_DURATION] = { "duration", 'd', CAPTURING, "T",
			      "stop after T, such as 10, 1.5, 500ms or 2m" },
	[OPTION_OUTPUT] = { "output", 'o', ANY, "FILE",
			    "write to FILE, whose extension sets the format; - is stdout" },
	[OPTION_FORMAT] = { "format", 0, RECORD | LOAD | DIFF, "F",
			    "text|folded|flamegraph|speedscope|pprof|trace|recording" },
	[OPTION_RATE] = { "rate", 'F', RECORD, "HZ", "samples a second (default 99)" },
	[OPTION_CPU] = { "cpu", 0, RECORD | LOAD | DIFF, NULL,
			 "count CPU time only, not wall-clock time" },
	[OPTION_GROUP] = { "group", 0, RECORD | LOAD, "G",
			   "what to sum the time by: process|program|container" },
	[OPTION_EVERY] = { "every", 0, RECORD, "T",
			   "start a new FILE each T; its name goes through strftime" },
	[OPTION_KEEP] = { "keep", 0, RECORD, "N",
			  "of the files that --every has written, keep the newest N" },

	[OPTION_DUMP] = { "dump", 0, DUMP | CRASH, NULL,
			  "print every stack once; with PROG, at its crash or after -d" },
	[OPTION_REPEAT] = { "repeat", 0, DUMP, "N",
			    "take N dumps, -d apart (default 1s), and mark stuck threads" },
	[OPTION_LOCALS] = { "locals", 0, DUMP | CRASH, NULL,
			    "show arguments and local variables, which may be secrets" },
	[OPTION_CORE] = { "core", 0, DUMP, "FILE",
			  "dump this core file, of any supported architecture" },
	[OPTION_EXE] = { "exe", 0, DUMP, "FILE",
			 "the core's program, if it is not where the core says" },
	[OPTION_SYSROOT] = { "sysroot", 0, DUMP, "DIR",
			     "look for the core's files under DIR first" },

	[OPTION_STALLS] = { "stalls", 0, RECORD | LOAD, "T",
			    "print each stall of T or more, and who held the lock" },
	[OPTION_TRACE] = { "trace", 0, TRACE, "CALL,...",
			   "print a backtrace at each such call; this slows the target" },
	[OPTION_FAILED] = { "failed", 0, TRACE, NULL, "trace only the calls that fail" },

	[OPTION_LOAD] = { "load", 0, LOAD, "FILE...",
			  "open recordings, summed, or print a saved JSON dump" },
	[OPTION_DIFF] = { "diff", 0, DIFF, NULL,
			  "compare the two recordings that follow, the earlier first" },
	[OPTION_FROM] = { "from", 0, LOAD | DIFF, "T", NULL },
	[OPTION_TO] = { "to", 0, LOAD | DIFF, "T",
			"use only this part of a recording, counted from its start" },
	[OPTION_RESOLVE] = { "resolve", 0, RESOLVE, "FILE",
			     "name the hex addresses in FILE that follow, or are on stdin" },

	[OPTION_JSON] = { "json", 'j', ANY & ~DIFF, NULL,
			  "write dumps, stalls, traces and resolved addresses as JSON" },
	[OPTION_CMDLINE] = { "cmdline", 0, RECORD | DUMP | CRASH | LOAD, NULL,
			     "include command lines, which may hold secrets" },
	[OPTION_KERNEL] = { "kernel", 0, RECORD | DUMP, NULL,
			    "include kernel frames, where permitted" },
	[OPTION_FRAMES] = { "frames", 0, CAPTURING | LOAD, "F",
			    "mixed (default)|all (the interpreter's own too)|native" },
	[OPTION_SAMPLER] = { "sampler", 0, RECORD | DUMP, "S",
			     "auto (default)|perf (never stops a thread)|ptrace" },
	[OPTION_UNWINDER] = { "unwinder", 0, CAPTURING, "U", "libdw (default)|libunwind" },
	[OPTION_MAX_FRAMES] = { "max-frames", 0, CAPTURING, "N",
				"end a stack after N frames (default 65536)" },
	[OPTION_NO_LINES] = { "no-lines", 0, ANY, NULL,
			      "use symbols only: no source lines, no inlined frames" },
	[OPTION_DEBUG_DIR] = { "debug-dir", 0, ANY, "DIR",
			       "look for debug files here too; may repeat" },
	[OPTION_NO_CACHE] = { "no-cache", 0, ANY, NULL,
			      "keep no decompressed DWARF in ~/.cache/livestack" },
	[OPTION_TIMEOUT] = { "timeout", 0, ANY, "T",
			     "limit a dump, or a silent debuginfod server (default 5s)" },
	[OPTION_HELP] = { "help", 'h', ANY, NULL, NULL },
	[OPTION_VERSION] = { "version", 'V', ANY, NULL,
			     "print this help, or the version and features" },
};

// By the first option of each task.
static const char *const headings[OPTION_COUNT] = {
	[OPTION_PID] = "Choose what to look at:",
	[OPTION_DURATION] = "Record a profile:  livestack -p PID -d 10 -o profile.html",
	[OPTION_DUMP] = "Debug a hang or a crash:  livestack --dump -p PID",
	[OPTION_STALLS] = "Catch latency spikes and system calls:  livestack --stalls 50ms -p PID",
	[OPTION_LOAD] = "Read saved files:  livestack --load FILE.livestack",
	[OPTION_JSON] = "Control stacks, names and output:",
};

static int print_spelling(FILE *stream, const struct option_entry *entry)
{
	int width = entry->letter ? fprintf(stream, "-%c, ", entry->letter) : 0;
	width += fprintf(stream, "--%s", entry->name);
	return width + (entry->value ? fprintf(stream, " %s", entry->value) : 0);
}

void option_table_print_help(FILE *stream)
{
	fputs("Usage: livestack [OPTION...] (-p PID | -- PROG [ARG...])\n"
	      "       livestack    alone, lists the processes as top does; Enter opens one\n"
	      "Shows where every thread is, on the CPU or blocked; by default in a live view.\n",
	      stream);
	int width = 0;
	for (size_t id = 0; id < OPTION_COUNT; id++) {
		if (headings[id])
			fprintf(stream, "%s\n", headings[id]);
		width += fprintf(stream, width ? ", " : "  ");
		width += print_spelling(stream, &option_table[id]);
		if (!option_table[id].help)
			continue;
		fprintf(stream, "%*s%s\n", MAX(HELP_COLUMN - width, 2), "", option_table[id].help);
		width = 0;
	}
	fputs("Exit status: 0 done, 1 incomplete, 2 failed, 64 usage. More in: man livestack\n",
	      stream);
}
