/*
 * stepper PROGRAM [perf]: steps a target one instruction at a time through course(), and checks
 * the whole stack at each. The truth is a shadow stack, kept by watching calls and returns happen.
 * Prints the name of each function that was passed through, and the count of steps and of errors.
 * With "perf", nothing below the stack pointer is captured, as in a sample.
 */
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/namer.h"
#include "sampler/capture/stack_copy.h"
#include "sampler/target/unwinding.h"

#define LONGEST_INSTRUCTION 15
#define MAX_STEPS 100000

struct call {
	uint64_t return_address;
	uint64_t sp; // Before the call; 0 if it was not seen.
};

struct stepper {
	pid_t pid;
	struct process *process;
	struct namer *namer;
	struct capture capture;
	uint8_t *buffer;
	struct trace trace;
	bool like_perf;
	struct call *shadow; // Return addresses, outermost first.
};

static void wait_for_stop(pid_t pid)
{
	int status;
	if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
		errx(1, "the program did not stop");
}

static pid_t start(char **argv)
{
	pid_t pid = fork();
	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execv(argv[0], argv);
		err(1, "%s", argv[0]);
	}
	wait_for_stop(pid);
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
	ptrace(PTRACE_CONT, pid, 0, 0);
	wait_for_stop(pid);
	return pid;
}

static void step(struct stepper *stepper)
{
	const struct arch *arch = stepper->process->arch;
	uint64_t regset[64];
	struct iovec io = { regset, sizeof(regset) };
	if (ptrace(PTRACE_SINGLESTEP, stepper->pid, 0, 0) < 0)
		err(1, "cannot step");
	wait_for_stop(stepper->pid);
	if (ptrace(PTRACE_GETREGSET, stepper->pid, NT_PRSTATUS, &io) < 0)
		err(1, "cannot read the registers");
	stepper->capture = (struct capture){ .arch = arch, .time = clock_now() };
	arch_decode_regset(arch, (uint8_t *)regset, &stepper->capture.regs);
	stack_copy(stepper->process, &(struct copy_plan){ 0 }, &stepper->capture, &stepper->buffer);
	struct stack_range *top = &stepper->capture.ranges[0];
	uint64_t below =
		stepper->like_perf ? stepper->capture.regs.value[arch->sp] - top->start : 0;
	*top = (struct stack_range){ top->start + below,
				     { top->bytes.data + below, top->bytes.size - below } };
	process_unwind(stepper->process, &stepper->capture, MAPS_POLLED, &stepper->trace);
}

static const char *name_of(struct stepper *stepper, size_t index)
{
	if (index >= arrlenu(stepper->trace.frames))
		return "nothing";
	struct site *site = stepper->trace.frames[index].site;
	namer_add(stepper->namer, site);
	namer_wait(stepper->namer, NEVER);
	const struct naming *naming = site->naming;
	return naming->frames[0].function ? naming->frames[0].function : "??";
}

static void follow_calls(struct stepper *stepper, const struct regs *before, bool maybe_caught)
{
	const struct arch *arch = stepper->process->arch;
	const struct regs *now = &stepper->capture.regs;
	uint64_t link = 0;
	uint64_t sp = now->value[arch->sp];
	if (arch->lr != REG_NONE)
		link = now->value[arch->lr] == before->pc + 4 ? before->pc + 4 : 0;
	else if (sp == before->value[arch->sp] - arch->word_size)
		stack_read(&(struct stack_reader){ .capture = &stepper->capture }, sp,
			   arch->word_size, &link);
	if (now->pc == arrlast(stepper->shadow).return_address)
		(void)arrpop(stepper->shadow);
	else if (link - before->pc - 1 < LONGEST_INSTRUCTION && link != now->pc)
		arrput(stepper->shadow, ((struct call){ link, before->value[arch->sp] }));
	else if (maybe_caught && stepper->trace.end != END_ENTERING_HANDLER)
		while (arrlast(stepper->shadow).sp && arrlast(stepper->shadow).sp <= sp)
			(void)arrpop(stepper->shadow);
}

// Whether the frames are right, as far as they go.
static bool agrees(const struct stepper *stepper)
{
	const struct frame *frames = stepper->trace.frames;
	size_t depth = arrlenu(stepper->shadow);
	if (arrlenu(frames) > depth + 1 ||
	    (stepper->trace.end == END_COMPLETE && arrlenu(frames) <= depth))
		return false;
	for (size_t i = depth + 1 - arrlenu(frames); i < depth; i++) {
		if (frames[depth - i].pc.v != stepper->shadow[i].return_address)
			return false;
		uint64_t cfa = frames[depth - i - 1].cfa;
		bool excused = !cfa && frames[depth - i].via == VIA_FRAME_POINTER;
		if (stepper->shadow[i].sp && cfa != stepper->shadow[i].sp && !excused)
			return false;
	}
	return true;
}

static void report(struct stepper *stepper)
{
	fprintf(stderr, "wrong stack (%s):", trace_end_text(stepper->trace.end));
	for (size_t i = 0; i < arrlenu(stepper->trace.frames); i++)
		fprintf(stderr, " %s[%" PRIx64 "]", name_of(stepper, i),
			stepper->trace.frames[i].site->address.v);
	fputc('\n', stderr);
}

static int run_course(struct stepper *stepper)
{
	for (int i = 0; i == 0 || strcmp(name_of(stepper, 0), "course") != 0; i++) {
		if (i == MAX_STEPS)
			errx(1, "course() was never reached");
		step(stepper);
	}
	// What lies below course() cannot change while it runs.
	if (strcmp(name_of(stepper, 1), "main") != 0)
		errx(1, "course() is not called from main()");
	for (size_t i = arrlenu(stepper->trace.frames); i > 1; i--)
		arrput(stepper->shadow, ((struct call){ stepper->trace.frames[i - 1].pc.v, 0 }));
	int steps = 0;
	int wrong = 0;
	const char *current = "";
	for (size_t base = arrlenu(stepper->shadow); arrlenu(stepper->shadow) >= base; steps++) {
		// While an exception's handler is entered, a stack may be short but never wrong.
		enum trace_end end = stepper->trace.end;
		bool cut = end == END_ENTERING_HANDLER || end == END_REGISTER_MISSING;
		if (cut)
			puts("[short]");
		if ((!agrees(stepper) || (!cut && end != END_COMPLETE)) && ++wrong)
			report(stepper);
		if (strcmp(current, name_of(stepper, 0)) != 0)
			puts(current = name_of(stepper, 0));
		struct regs before = stepper->capture.regs;
		step(stepper);
		follow_calls(stepper, &before, end == END_ENTERING_HANDLER);
	}
	printf("%d steps, %d wrong\n", steps, wrong);
	return wrong != 0;
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 3)
		errx(64, "usage: stepper PROGRAM [perf]");
	// Static, so that nothing counts as leaked at the exit.
	static struct debug_search search;
	static struct stepper stepper;
	stepper.like_perf = argc == 3;
	stepper.pid = start(argv + 1);
	stepper.namer = namer_create(&search, false);
	struct catalog *catalog = catalog_create();
	struct unwinder *unwinder =
		unwinder_create(catalog, &(struct unwind_settings){ .max_frames = 100 });
	struct error *error = process_open(stepper.pid, catalog, unwinder, &stepper.process);
	if (error)
		errx(1, "%s", error->message);
	return run_course(&stepper);
}
