#include "ui/report/dump/dump_stack.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/dump/frame.h"
#include "ui/report/text.h"

#define MAX_PERIOD 32 // The most frames in one round of a recursion.
#define MIN_FOLDED 100

struct recursion {
	size_t period;
	size_t folded; // How many frames repeat the first round. 0 if there are too few.
};

static struct recursion recursion_at(const struct frame *frames, size_t count, size_t first)
{
	for (size_t period = 1; period <= MAX_PERIOD; period++) {
		size_t end = first + period;
		while (end < count && frames[end].pc.v == frames[end - period].pc.v)
			end++;
		size_t folded = (end - first - period) / period * period;
		if (folded >= MIN_FOLDED)
			return (struct recursion){ period, folded };
	}
	return (struct recursion){ 1, 0 };
}

static void write_frames(FILE *stream, const struct frame *frames, size_t count,
			 const struct frame_columns *columns)
{
	for (size_t i = 0; i < count;) {
		struct recursion recursion = recursion_at(frames, count, i);
		size_t first = i;
		for (; i < first + recursion.period; i++)
			frame_write_text(stream, &frames[i], i, columns);
		if (!recursion.folded)
			continue;
		fprintf(stream, "  ... frames #%zu-#%zu repeat #%zu", i, i + recursion.folded - 1,
			first);
		if (recursion.period > 1)
			fprintf(stream, "-#%zu", i - 1);
		fputc('\n', stream);
		i += recursion.folded;
	}
}

void dump_write_stack(FILE *stream, const struct thread_snapshot *thread)
{
	const struct frame *frames = thread->trace.frames;
	struct frame_columns columns = { .index = 3 };
	// Frames in the kernel have no numbers, so that --kernel does not change the others'.
	size_t top = trace_kernel_depth(&thread->trace);
	for (size_t i = 0; i < arrlenu(frames); i++)
		frame_columns_fit(&columns, &frames[i], MAX(i, top) - top);
	for (size_t i = 0; i < top; i++)
		frame_write_text(stream, &frames[i], 0, &columns);
	if (frames)
		write_frames(stream, frames + top, arrlenu(frames) - top, &columns);
	if (thread_snapshot_complete(thread))
		return;
	SCOPED(free_pointer) char *end = thread_snapshot_end(thread);
	fputs("  incomplete: ", stream);
	text_print(stream, end);
	fputc('\n', stream);
}
