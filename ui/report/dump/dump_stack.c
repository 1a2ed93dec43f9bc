#include "ui/report/dump/dump_stack.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/unwind/tail_calls.h"
#include "ui/report/dump/frame.h"
#include "ui/report/dump/frame_cache.h"
#include "ui/report/dump/variables.h"
#include "ui/report/json.h"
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
		while (end < count &&
		       !frame_compare_with_values(&frames[end], &frames[end - period]))
			end++;
		size_t folded = (end - first - period) / period * period;
		if (folded >= MIN_FOLDED)
			return (struct recursion){ period, folded };
	}
	return (struct recursion){ 1, 0 };
}

static void fit_columns(FILE *unused, const struct frame *frame, void *columns)
{
	(void)unused;
	frame_columns_fit(columns, frame);
}

static void format_text(FILE *stream, const struct frame *frame, void *columns)
{
	frame_write_text(stream, frame, columns);
}

// The number goes over the spaces that start the frame's own line, which only its variables follow.
static void write_numbered(FILE *stream, const struct frame *frame, struct bytes text,
			   size_t number)
{
	const uint8_t *newline = memrchr(text.data, '\n', text.size - 1);
	vec_each(variable, frame->variables) {
		if (!variable->depth)
			newline = memrchr(text.data, '\n', (size_t)(newline - text.data));
	}
	size_t done = newline ? (size_t)(newline + 1 - text.data) : 0;
	fwrite(text.data, 1, done, stream);
	char label[24];
	done += (size_t)sprintf(label, "  #%zu", number);
	fputs(label, stream);
	fwrite(text.data + done, 1, text.size - done, stream);
}

// The cache cannot keep these, since they are made up for the moment.
static void format_tail_calls(FILE *stream, const struct trace *trace, const struct frame *caller,
			      const struct frame_cache *cache)
{
	struct frame frames[MAX_TAIL_CALLS];
	size_t count = tail_calls_list(trace, caller, frames);
	for (size_t i = 0; i < count; i++)
		cache->format(stream, &frames[i], cache->context);
}

// Those of @trace from @top on.
static void write_frames(FILE *stream, const struct trace *trace, size_t top,
			 struct frame_cache *cache)
{
	const struct frame *frames = trace->frames + top;
	size_t count = arrlenu(trace->frames) - top;
	for (size_t i = 0; i < count;) {
		struct recursion recursion = recursion_at(frames, count, i);
		size_t first = i;
		for (; i < first + recursion.period; i++) {
			format_tail_calls(stream, trace, &frames[i], cache);
			write_numbered(stream, &frames[i], frame_cache_get(cache, &frames[i]), i);
		}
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

void dump_write_trace(FILE *stream, const struct trace *trace)
{
	struct frame *frames = NULL;
	vec_each(frame, trace->frames) {
		if (frame->is_plumbing)
			continue;
		arrput(frames, *frame);
		arrlast(frames).tail_calls = tail_calls_of(trace, frame);
	}
	const struct trace shown = { .frames = frames };
	// Frames in the kernel have no numbers, so that --kernel does not change the others'.
	size_t top = trace_kernel_depth(trace);
	size_t numbered = arrlenu(frames) - top;
	struct frame_columns columns = { .index = snprintf(NULL, 0, "  #%-2zu ",
							   MAX(numbered, 1) - 1) };
	SCOPED(frame_cache_release)
	struct frame_cache cache = { .format = fit_columns, .context = &columns };
	const struct tail_calls *fitted = NULL;
	vec_each(frame, frames) {
		frame_cache_get(&cache, frame);
		if (frame->tail_calls && frame->tail_calls != fitted) {
			fitted = frame->tail_calls;
			format_tail_calls(NULL, &shown, frame, &cache);
		}
	}
	frame_cache_release(&cache);
	cache.format = format_text;
	for (size_t i = 0; i < top; i++)
		frame_write_text(stream, &frames[i], &columns);
	if (frames)
		write_frames(stream, &shown, top, &cache);
	arrfree(frames);
	registers_write_text(stream, trace->registers);
	if (!trace->runtime_problem)
		return;
	fputs("  interpreted frames are missing: ", stream);
	text_print(stream, trace->runtime_problem);
	fputc('\n', stream);
}

void dump_write_stack(FILE *stream, const struct thread_snapshot *thread)
{
	dump_write_trace(stream, &thread->trace);
	if (thread_snapshot_complete(thread))
		return;
	SCOPED(free_pointer) char *end = thread_snapshot_end(thread);
	fputs("  incomplete: ", stream);
	text_print(stream, end);
	fputc('\n', stream);
}

static void format_json(FILE *stream, const struct frame *frame, void *unused)
{
	(void)unused;
	frame_write_json(stream, frame);
}

// As the first member of the object that @text starts with. Returns the rest of @text.
static struct bytes write_tail_calls_json(FILE *stream, const struct trace *trace,
					  const struct frame *caller, struct bytes text)
{
	struct frame frames[MAX_TAIL_CALLS];
	size_t count = tail_calls_list(trace, caller, frames);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ", " : "{\"tail_calls\": [", stream);
		frame_write_json(stream, &frames[i]);
	}
	fputs(count ? "], " : "", stream);
	return count ? (struct bytes){ text.data + 1, text.size - 1 } : text;
}

void dump_write_stack_json(FILE *stream, json_t *members, const struct trace *trace)
{
	SCOPED(frame_cache_release) struct frame_cache cache = { .format = format_json };
	json_begin_array(stream, members, "frames");
	vec_each(frame, trace->frames) {
		struct bytes text = frame_cache_get(&cache, frame);
		fputs(frame == trace->frames ? "" : ", ", stream);
		if (frame->tail_calls)
			text = write_tail_calls_json(stream, trace, frame, text);
		fwrite(text.data, 1, text.size, stream);
	}
	json_end_array(stream, NULL);
}
