#include "ui/commands/stall_printer.h"

#include <limits.h>
#include <poll.h>

#include "resolve/base/memory_stream.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/cli/signals.h"
#include "ui/report/stall_report.h"
#include "ui/report/stall_text.h"
#include "ui/report/time_text.h"

#define NAMING_PATIENCE (50 * MILLISECOND) // After each batch.
#define MAX_UNREAD_BYTES ((size_t)8 << 20)
#define LASTING_STALL (5 * SECOND) // It may never end, so it is mentioned before it does.

struct unprinted {
	struct stall stall;
	uint32_t pin; // On its stacks.
};

struct stall_printer {
	const struct options *options;
	struct profile *profile;
	struct batch_source source;
	int signal_fd;
	struct output *output, standard_output;
	struct error *error;

	struct unprinted *unprinted; // A vector of those that wait for names.
	struct strings strings; // Theirs.
	int64_t names_due_at; // For the first of them.
	size_t named_sites; // How many the profile had when all were last named.
	int64_t reviewed_at; // In the recording's time.
	char *unread; // A vector of the text that has yet to be written.

	size_t count, dropped;
	int64_t longest;
	int64_t earlier_time; // In the periods before this one.
};

static void on_stall(void *context, const struct stall *part)
{
	struct stall_printer *printer = context;
	// One that lasts beyond a period is printed whole, in the period where it ends.
	struct stall whole = *part;
	const struct stall *stall = &whole;
	whole.span.start -= whole.earlier;
	if (span_length(stall->span) < printer->options->sampling.sought_stalls ||
	    (stall->is_cut && printer->options->sampling.every))
		return;
	printer->count++;
	printer->longest = MAX(printer->longest, span_length(stall->span));
	if (!arrlen(printer->unprinted))
		printer->names_due_at = clock_now() + printer->options->timeout;
	arrput(printer->unprinted,
	       ((struct unprinted){ stall_copy(stall, &printer->strings),
				    stack_table_pin(&printer->profile->stacks) }));
}

// False if some are still being read.
static bool update_names(struct stall_printer *printer)
{
	struct profile *profile = printer->profile;
	size_t count = site_table_count(&profile->sites);
	if (count == printer->named_sites)
		return true;
	bool named = namer_wait(profile->namer, clock_now() + NAMING_PATIENCE);
	site_table_update(&profile->sites);
	printer->named_sites = named ? count : 0;
	return named;
}

// With @patient, it waits for the reader, though not past a signal that ends the run.
static void write_unread(struct stall_printer *printer, bool patient)
{
	if (!printer->output->stream)
		return; // With --every, the file has not been made.
	struct pollfd fds[] = { { .fd = fileno(printer->output->stream), .events = POLLOUT },
				{ .fd = patient ? printer->signal_fd : -1, .events = POLLIN } };
	size_t done = 0;
	while (done < arrlenu(printer->unread) && !printer->error &&
	       poll(fds, ARRAY_SIZE(fds), patient ? -1 : 0)) {
		if (!fds[0].revents && signal_ends_run(signals_take(printer->signal_fd).number))
			break;
		// No more than this is sure to fit in a pipe that is ready.
		size_t size = fds[0].revents ? MIN(arrlenu(printer->unread) - done, PIPE_BUF) : 0;
		done += fwrite(printer->unread + done, 1, size, printer->output->stream);
		printer->error = output_publish(printer->output);
	}
	if (done)
		arrdeln(printer->unread, 0, done);
}

static void print(struct stall_printer *printer, const struct stall *stall)
{
	if (arrlenu(printer->unread) > MAX_UNREAD_BYTES) {
		printer->dropped++;
		return;
	}
	SCOPED(free_pointer) char *text = NULL;
	size_t size = 0;
	FILE *stream = memory_stream_open(&text, &size);
	(printer->options->json ? stall_write_json : stall_write_text)(
		stream, stall, printer->profile->stats.started_at);
	memory_stream_close(stream);
	memcpy(arraddnptr(printer->unread, size), text, size);
	if (printer->signal_fd < 0)
		write_unread(printer, true);
}

static int compare_ends(const void *left, const void *right)
{
	const struct stall *a = &((const struct unprinted *)left)->stall;
	const struct stall *b = &((const struct unprinted *)right)->stall;
	int order = COMPARE(a->span.end, b->span.end);
	order = order ? order : COMPARE(a->span.start, b->span.start);
	return order ? order : COMPARE(a->thread.number, b->thread.number);
}

static void forget_unprinted(struct stall_printer *printer)
{
	vec_each(entry, printer->unprinted) {
		arrfree(entry->stall.meanwhile);
		stack_table_unpin(&printer->profile->stacks, entry->pin);
	}
	arrfree(printer->unprinted);
	strings_release(&printer->strings);
}

static void print_unprinted(struct stall_printer *printer)
{
	vec_sort(printer->unprinted, compare_ends);
	vec_each(entry, printer->unprinted)
		print(printer, &entry->stall);
	forget_unprinted(printer);
}

// Only one of each batch, since a whole pool may be stuck behind it.
static void mention_lasting(struct stall_printer *printer)
{
	int64_t lasting = MAX(LASTING_STALL, printer->options->sampling.sought_stalls);
	int64_t before = printer->reviewed_at;
	printer->reviewed_at = printer->profile->stats.elapsed;
	vec_each(stall, printer->profile->stalls.open) {
		int64_t due = stall->span.start - stall->earlier + lasting;
		if (due <= before || due > printer->reviewed_at)
			continue;
		update_names(printer);
		SCOPED(free_pointer) char *what = stall_text(stall);
		SCOPED(free_pointer) char *why = stall_cause_text(stall);
		message("a stall goes on after %s: %d %s %s%s%s", time_text_length(lasting).text,
			stall->thread.tid, stall->thread.name.text, what, why ? "; " : "",
			why ?: "");
		return;
	}
}

// By now the profile has added the batch before.
static bool take_batch(void *context, struct batch *ret)
{
	struct stall_printer *printer = context;
	if (arrlen(printer->unprinted) &&
	    (update_names(printer) || clock_now() >= printer->names_due_at))
		print_unprinted(printer);
	write_unread(printer, false);
	if (printer->signal_fd >= 0)
		mention_lasting(printer);
	return printer->source.take(printer->source.context, ret);
}

struct error *stall_printer_create(const struct options *options, struct profile *profile,
				   struct batch_source *source, struct output *output,
				   int signal_fd, struct stall_printer **ret)
{
	*ret = NULL;
	if (!options->sampling.sought_stalls)
		return NULL;
	struct error *error = options->format ? NULL : output_begin(output);
	if (error)
		return error;
	struct stall_printer *printer = *ret = XNEW(struct stall_printer);
	*printer = (struct stall_printer){ options,   profile, *source,
					   signal_fd, output,  .standard_output.stream = stdout };
	if (options->format)
		printer->output = &printer->standard_output;
	*source = (struct batch_source){ printer, source->fd, take_batch };
	stall_printer_begin_period(printer);
	return NULL;
}

void stall_printer_begin_period(struct stall_printer *printer)
{
	if (!printer)
		return;
	printer->profile->stalls.listener = on_stall;
	printer->profile->stalls.context = printer;
	printer->named_sites = 0;
	printer->reviewed_at = 0;
}

static void print_ended(struct stall_printer *printer)
{
	stall_list_settle(&printer->profile->stalls);
	site_table_update(&printer->profile->sites);
	print_unprinted(printer);
}

struct error *stall_printer_end_period(struct stall_printer *printer)
{
	if (!printer)
		return NULL;
	print_ended(printer);
	write_unread(printer, false);
	printer->earlier_time += printer->profile->stats.elapsed;
	if (printer->options->format)
		return NULL;
	return TAKE(printer->error);
}

bool stall_printer_has_failed(const struct stall_printer *printer)
{
	return printer && printer->error;
}

static void summarise(const struct stall_printer *printer)
{
	const struct recording_stats *stats = &printer->profile->stats;
	int64_t sought = printer->options->sampling.sought_stalls;
	if (printer->dropped || arrlen(printer->unread))
		message("some stalls are missing, since the output was not read; use -o FILE");
	if (stats->shortest_stall > sought)
		message("this recording has no stalls under %s; to keep them, record with --stalls",
			time_text_length(stats->shortest_stall).text);
	struct time_text least = time_text_length(MAX(sought, stats->shortest_stall));
	struct time_text elapsed = time_text_length(printer->earlier_time + stats->elapsed);
	if (printer->count)
		message("%zu stall%s of %s or more in %s; the longest took %s", printer->count,
			printer->count > 1 ? "s" : "", least.text, elapsed.text,
			time_text_length(printer->longest).text);
	else
		message("no stall of %s or more in %s", least.text, elapsed.text);
}

struct error *stall_printer_finish(struct stall_printer *printer)
{
	if (!printer)
		return NULL;
	const struct recording_stats *stats = &printer->profile->stats;
	if (stats->elapsed && !stats->shortest_stall)
		return error_new(EINVAL,
				 "this recording has no waits, so it shows no stalls; record "
				 "without --cpu");
	print_ended(printer);
	vec_each(stall, printer->profile->stalls.open)
		on_stall(printer, stall);
	print_unprinted(printer);
	write_unread(printer, true);
	printer->error = printer->error ?: output_commit(printer->output);
	if (!printer->error)
		summarise(printer);
	return TAKE(printer->error);
}

void stall_printer_destroy(struct stall_printer *printer)
{
	if (!printer)
		return;
	printer->profile->stalls.listener = NULL;
	forget_unprinted(printer);
	arrfree(printer->unread);
	error_destroy(printer->error);
	free(printer);
}
