#include "sampler/saved/writer.h"

#include <sys/utsname.h>

#include "resolve/base/word_hash.h"
#include "sampler/saved/coarsening.h"
#include "sampler/saved/stack_writer.h"

#define UNITS_PER_PERIOD 20 // At least, so that rounding adds nothing to the error of sampling.
// An epoch outlasts the recorder's, whose stacks mostly come again, until it has so many of these.
#define AMPLE_FRAMES ((size_t)1 << 21)
#define AMPLE_THREADS_AND_STRINGS 20000

struct written_thread {
	uintptr_t number;
	struct thread_status status;
	int64_t cpu_carried, other_carried; // What rounding has left out so far.
	int64_t explains_until; // The end of the last batch with a stall that its time explains.
	UT_hash_handle hh;
};

// What is forgotten when an epoch begins.
struct written_epoch {
	struct stack_writer stacks;
	struct row_coder *coder;
	struct written_thread *threads; // A hash map.
	struct recording_stats stats;
	struct strings strings;
};

struct writer {
	struct writer_settings settings;
	struct saved_header header;
	struct block_writer blocks;
	struct site_writer sites;
	struct written_epoch *epoch; // NULL before the first batch.
	struct proto batch;
	struct span batch_span;
	struct saved_row *charge_rows, *other_rows; // Vectors: those of that batch.
};

struct writer *writer_create(FILE *stream, struct writer_settings settings)
{
	struct writer *writer = XCNEW(struct writer);
	writer->settings = settings;
	writer->sites = (struct site_writer){ .blocks = &writer->blocks, .namer = settings.namer };
	block_writer_open(&writer->blocks, stream);
	return writer;
}

static void end_epoch(struct written_epoch *epoch)
{
	if (!epoch)
		return;
	stack_writer_release(&epoch->stacks);
	row_coder_destroy(epoch->coder);
	hash_release(epoch->threads, free);
	strings_release(&epoch->strings);
	free(epoch);
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	end_epoch(writer->epoch);
	site_writer_release(&writer->sites);
	block_writer_release(&writer->blocks);
	arrfree(writer->charge_rows);
	arrfree(writer->other_rows);
	free(writer);
}

static void write_header(struct writer *writer, const struct recording_stats *stats)
{
	struct utsname system = { 0 };
	uname(&system);
	int64_t unit = SPAN_GRAIN;
	while (unit > MICROSECOND && unit * UNITS_PER_PERIOD > stats->period)
		unit /= 10;
	writer->header = (struct saved_header){ .release = LIVESTACK_VERSION,
						.host = stats->hosts ?: system.nodename,
						.started_at = stats->started_at,
						.period = stats->period,
						.weight_unit = unit,
						.span_unit = SPAN_GRAIN,
						.grain = coarsening_grain(stats->period),
						.cpu_only = stats->cpu_only,
						.series = stats->series,
						.carried_processes = stats->carried_processes };
	struct proto message = { 0 };
	fields_put(&message, header_fields, &writer->header, NULL);
	writer->header.host = NULL;
	block_write(&writer->blocks, BLOCK_HEADER, &message, 0);
}

static uint32_t stack_number(struct writer *writer, const struct stack *stack)
{
	return stack_writer_number(&writer->epoch->stacks, stack);
}

static void put_status(struct writer *writer, const struct recording_stats *stats)
{
	struct written_epoch *epoch = writer->epoch;
	struct proto message = { 0 };
	fields_put(&message, status_fields, stats, &epoch->stats);
	proto_put_nested(&writer->batch, BATCH_STATUS, &message);
	epoch->stats = *stats;
	stats_copy_strings(&epoch->stats, &epoch->strings);
}

static struct written_thread *thread_of(struct written_epoch *epoch, uintptr_t number)
{
	struct written_thread *written;
	HASH_FIND(hh, epoch->threads, &number, sizeof(number), written);
	if (!written) {
		written = XCNEW(struct written_thread);
		written->number = number;
		HASH_ADD(hh, epoch->threads, number, sizeof(number), written);
	}
	return written;
}

// What has changed of a thread, if anything has.
static void put_thread(struct writer *writer, struct thread_status status)
{
	struct written_epoch *epoch = writer->epoch;
	struct written_thread *written = thread_of(epoch, status.thread);
	const struct thread_status *before = &written->status;
	status.command = writer->settings.with_commands && status.command
				 ? strings_add(&epoch->strings, status.command)
				 : before->command;
	wait_copy_strings(&status.wait, &epoch->strings);

	struct proto message = { 0 };
	proto_put_number(&message, FIELD_OF_THREAD, status.thread);
	size_t unchanged = arrlenu(message.bytes);
	fields_put(&message, thread_fields, &status, before);
	if (status.stack != before->stack && status.stack)
		arrput(writer->other_rows, ((struct saved_row){ ROW_LATEST_STACK, status.thread,
								stack_number(writer, status.stack),
								.span.start = NEVER }));
	else if (status.stack != before->stack)
		proto_put_any_number(&message, FIELD_OF_STACK, 0);
	if (memcmp(&status.wait, &before->wait, sizeof(status.wait)) != 0)
		stack_writer_put_wait(&epoch->stacks, &message, &status.wait, status.stack);
	if (arrlenu(message.bytes) > unchanged)
		proto_put_nested(&writer->batch, BATCH_THREAD, &message);
	arrfree(message.bytes);
	written->status = status;
}

static void put_stall(struct writer *writer, const struct recorded_stall *stall)
{
	// On a machine that is short of CPUs, nearly every turn of a thread ends a stall.
	if (stall->kind == ACTIVITY_QUEUED && !stall->is_cut && !stall->earlier) {
		arrput(writer->other_rows,
		       ((struct saved_row){ stall->is_open ? ROW_OPEN_STALL : ROW_STALL,
					    stall->thread, stack_number(writer, stall->stack),
					    .span = stall->span }));
		return;
	}
	struct proto message = { 0 };
	fields_put(&message, stall_fields, stall, NULL);
	proto_put_number(&message, FIELD_OF_STACK, stack_number(writer, stall->stack));
	stack_writer_put_wait(&writer->epoch->stacks, &message, &stall->wait, stall->stack);
	proto_put_nested(&writer->batch, BATCH_STALL, &message);
}

static void put_tasks(struct writer *writer, const struct task_summary *summary)
{
	struct proto message = { 0 };
	fields_put(&message, tasks_fields, summary, NULL);
	proto_put_number(&message, FIELD_OF_STACK, stack_number(writer, summary->stack));
	proto_put_nested(&writer->batch, BATCH_TASKS, &message);
}

static int compare_charges(const void *left, const void *right)
{
	const struct charge *a = left;
	const struct charge *b = right;
	int order = COMPARE(a->thread, b->thread);
	return order ? order : COMPARE(a->span.start, b->span.start);
}

static int compare_rows(const void *left, const void *right)
{
	const struct saved_row *a = left;
	const struct saved_row *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->span.start, b->span.start);
}

// To whole units. The rest is @carried to the thread's next charge, so that its sum stays right.
static int64_t round_weight(int64_t time, int64_t unit, int64_t *carried)
{
	if (time <= 0)
		return 0;
	int64_t rounded = (time + *carried + unit / 2) / unit * unit;
	*carried += time - rounded;
	return rounded;
}

static int64_t choose_weight_unit(const struct writer *writer, const struct charge *charges)
{
	int64_t unit = writer->header.weight_unit;
	for (size_t i = 0; writer->settings.is_exact && i < arrlenu(charges); i++) {
		if (charges[i].weight.cpu % unit || charges[i].weight.wall % unit)
			return 1;
	}
	return unit;
}

// Of one thread.
static void add_charge_rows(struct writer *writer, const struct charge *charges, size_t count,
			    int64_t unit)
{
	struct written_thread *thread = thread_of(writer->epoch, charges->thread);
	size_t first = arrlenu(writer->charge_rows);
	for (const struct charge *charge = charges; charge < charges + count; charge++) {
		struct weight weight = charge->weight;
		int64_t cpu = round_weight(weight.cpu, unit, &thread->cpu_carried);
		int64_t other =
			round_weight(weight.wall - weight.cpu, unit, &thread->other_carried);
		if (cpu || other)
			arrput(writer->charge_rows,
			       ((struct saved_row){ ROW_CHARGE,
						    charge->thread,
						    stack_number(writer, charge->stack),
						    charge->span,
						    { cpu, cpu + other } }));
	}
	count = arrlenu(writer->charge_rows) - first;
	// Some of a stall's charges come a batch late.
	bool explains =
		thread->explains_until && thread->explains_until >= writer->batch_span.start;
	if (!count || explains || writer->settings.is_exact)
		return;
	count = coarsen_charges(&writer->header, writer->batch_span, writer->charge_rows + first,
				count);
	arrsetlen(writer->charge_rows, first + count);
}

static void note_explaining_threads(struct writer *writer, const struct recorded_stall *stalls)
{
	vec_each(stall, stalls) {
		uint32_t thread = stall->kind == ACTIVITY_RUNNING ? stall->thread : stall->holder;
		if (thread)
			thread_of(writer->epoch, thread)->explains_until = writer->batch_span.end;
	}
}

static void add_charges(struct writer *writer, struct charge *charges, int64_t unit)
{
	vec_sort(charges, compare_charges);
	for (size_t first = 0, end = 0; first < arrlenu(charges); first = end) {
		while (end < arrlenu(charges) && charges[end].thread == charges[first].thread)
			end++;
		add_charge_rows(writer, charges + first, end - first, unit);
	}
}

// A vector of both kinds of rows. Where a charge has a stall's span, the stall comes next.
static struct saved_row *merge_rows(const struct saved_row *charges, struct saved_row *others)
{
	struct saved_row *rows = NULL;
	size_t next = 0;
	vec_sort(others, compare_rows);
	vec_each(other, others) {
		while (next < arrlenu(charges) && compare_rows(&charges[next], other) <= 0)
			arrput(rows, charges[next++]);
		arrput(rows, *other);
	}
	while (next < arrlenu(charges))
		arrput(rows, charges[next++]);
	return rows;
}

// Only once the batch has defined all its stacks. Returns their size.
static size_t put_rows(struct writer *writer, struct row_context context)
{
	struct saved_row *rows = merge_rows(writer->charge_rows, writer->other_rows);
	vec_clear(writer->charge_rows);
	vec_clear(writer->other_rows);
	if (!rows)
		return 0;
	context.states = writer->epoch->stacks.states;
	if (context.weight_unit != writer->header.weight_unit)
		proto_put_number(&writer->batch, BATCH_WEIGHT_UNIT, (uint64_t)context.weight_unit);
	struct proto coded = row_coder_write(writer->epoch->coder, &context, rows);
	size_t size = arrlenu(coded.bytes);
	proto_put_nested(&writer->batch, BATCH_ROWS, &coded);
	arrfree(rows);
	return size;
}

static bool needs_epoch(const struct written_epoch *epoch, const struct interval *interval)
{
	if (!epoch || interval->stacks_are_gone ||
	    epoch->stacks.frames > SAVED_MAX_EPOCH_FRAMES / 2)
		return true;
	return interval->new_epoch && (epoch->stacks.frames > AMPLE_FRAMES ||
				       HASH_COUNT(epoch->threads) + strings_count(&epoch->strings) >
					       AMPLE_THREADS_AND_STRINGS);
}

void writer_add(struct writer *writer, struct interval *interval)
{
	if (!writer->epoch)
		write_header(writer, &interval->stats);
	writer->batch_span = (struct span){ writer->batch_span.end, interval->stats.elapsed };
	proto_put_number(&writer->batch, BATCH_END, (uint64_t)interval->stats.elapsed);
	if (needs_epoch(writer->epoch, interval)) {
		end_epoch(writer->epoch);
		writer->epoch = XCNEW(struct written_epoch);
		writer->epoch->stacks.sites = &writer->sites;
		writer->epoch->stacks.batch = &writer->batch;
		writer->epoch->coder = row_coder_create();
		proto_put_number(&writer->batch, BATCH_NEW_EPOCH, true);
	}
	struct row_context context = {
		.header = &writer->header,
		.batch_end = interval->stats.elapsed,
		.weight_unit = choose_weight_unit(writer, interval->charges),
		.first_new_stack = (uint32_t)arrlenu(writer->epoch->stacks.stacks) + 1
	};
	note_explaining_threads(writer, interval->stalls);
	// Charges come first, so that their new stacks are numbered in turn.
	add_charges(writer, interval->charges, context.weight_unit);
	vec_each(stall, interval->stalls)
		put_stall(writer, stall);
	put_status(writer, &interval->stats);
	vec_each(status, interval->threads)
		put_thread(writer, *status);
	proto_put_number(&writer->batch, BATCH_LISTS_TASKS, interval->lists_tasks);
	vec_each(summary, interval->tasks)
		put_tasks(writer, summary);
	size_t row_bytes = put_rows(writer, context);
	site_writer_flush(&writer->sites, false);
	block_write(&writer->blocks, BLOCK_BATCH, &writer->batch, row_bytes);
}

void writer_add_batch(struct writer *writer, const struct profile *profile,
		      const struct batch *batch)
{
	struct interval interval = interval_of_batch(profile, batch);
	writer_add(writer, &interval);
	interval_release(&interval);
}

void writer_finish(struct writer *writer)
{
	site_writer_flush(&writer->sites, true);
	block_write(&writer->blocks, BLOCK_END, &(struct proto){ 0 }, 0);
}
