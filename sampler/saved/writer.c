#include "sampler/saved/writer.h"

#include <sys/utsname.h>

#include "sampler/saved/columns.h"
#include "sampler/saved/site_writer.h"

#define UNITS_PER_PERIOD 20 // At least, so that rounding adds nothing to the error of sampling.
#define BASE_BITS 16

struct written_stack {
	const struct stack *stack;
	uint32_t number;
	UT_hash_handle hh;
};

struct written_thread {
	struct thread_status status;
	int64_t cpu_carried, other_carried; // What rounding has left out so far.
	UT_hash_handle hh;
};

// What is forgotten when an epoch begins.
struct written_epoch {
	struct written_stack *stacks; // A hash map.
	size_t frames;
	// By a hash of some outermost sites, a stack that has them; or NULL.
	const struct written_stack *bases[1 << BASE_BITS];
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
	hash_release(epoch->stacks, free);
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
						.weight_unit = writer->settings.is_exact ? 1 : unit,
						.span_unit = SPAN_GRAIN,
						.cpu_only = stats->cpu_only,
						.series = stats->series,
						.carried_processes = stats->carried_processes };
	struct proto message = { 0 };
	fields_put(&message, header_fields, &writer->header, NULL);
	writer->header.host = NULL;
	block_write(&writer->blocks, BLOCK_HEADER, &message);
}

static void put_wait(struct writer *writer, struct proto *message, const struct wait *wait)
{
	struct proto nested = { 0 };
	if (wait->variable)
		proto_put_number(&nested, WAIT_VARIABLE,
				 site_writer_number(&writer->sites, wait->variable));
	fields_put(&nested, wait_fields, wait, NULL);
	proto_put_nested(message, FIELD_OF_WAIT, &nested);
}

// Without the "[incomplete]" that the profile has added.
static uint32_t own_depth(const struct stack *stack)
{
	return stack->depth - (stack->kind == STACK_SHORT);
}

static uint32_t count_shared(const struct stack *a, const struct stack *b)
{
	uint32_t count = 0;
	while (count < MIN(own_depth(a), own_depth(b)) &&
	       a->sites[own_depth(a) - 1 - count] == b->sites[own_depth(b) - 1 - count])
		count++;
	return count;
}

// An earlier stack that is likely to share the most outer sites with @added, or NULL.
static const struct written_stack *find_base(struct written_epoch *epoch,
					     const struct written_stack *added)
{
	const struct stack *stack = added->stack;
	const struct written_stack *base = NULL;
	uint64_t hash = 0;
	for (uint32_t shared = 1; shared <= own_depth(stack); shared++) {
		const struct site *site = stack->sites[own_depth(stack) - shared];
		hash = (hash ^ hash >> 29 ^ (site->id + 1)) * UINT64_C(0x9e3779b97f4a7c15);
		const struct written_stack **slot = &epoch->bases[hash >> (64 - BASE_BITS)];
		const struct stack *other = *slot && *slot != added ? (*slot)->stack : NULL;
		if (other && own_depth(other) >= shared &&
		    other->sites[own_depth(other) - shared] == site)
			base = *slot;
		*slot = added;
	}
	return base;
}

static void put_stack(struct writer *writer, const struct written_stack *added)
{
	const struct stack *stack = added->stack;
	const struct written_stack *base = find_base(writer->epoch, added);
	uint32_t shared = base ? count_shared(stack, base->stack) : 0;
	struct proto message = { 0 };
	struct proto sites = { 0 };
	fields_put(&message, stack_fields, stack, NULL);
	if (stack->wait)
		put_wait(writer, &message, stack->wait);
	proto_put_number(&message, STACK_BASE, shared ? added->number - base->number : 0);
	proto_put_number(&message, STACK_SHARED, shared);
	for (uint32_t i = 0; i < own_depth(stack) - shared; i++)
		proto_append(&sites, site_writer_number(&writer->sites, stack->sites[i]));
	proto_put_nested(&message, STACK_SITES, &sites);
	proto_put_nested(&writer->batch, BATCH_STACK, &message);
	writer->epoch->frames += own_depth(stack) + 1;
}

// NULL gives 0.
static uint32_t stack_number(struct writer *writer, const struct stack *stack)
{
	if (!stack)
		return 0;
	struct written_epoch *epoch = writer->epoch;
	struct written_stack *written;
	HASH_FIND_PTR(epoch->stacks, &stack, written);
	if (!written) {
		written = XNEW(struct written_stack);
		*written = (struct written_stack){ .stack = stack,
						   .number = HASH_COUNT(epoch->stacks) + 1 };
		HASH_ADD_PTR(epoch->stacks, stack, written);
		put_stack(writer, written);
	}
	return written->number;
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

static struct written_thread *thread_of(struct written_epoch *epoch, uint32_t number)
{
	struct written_thread *written;
	HASH_FIND(hh, epoch->threads, &number, sizeof(number), written);
	if (!written) {
		written = XCNEW(struct written_thread);
		written->status.thread = number;
		HASH_ADD(hh, epoch->threads, status.thread, sizeof(number), written);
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
	if (status.stack != before->stack)
		proto_put_any_number(&message, FIELD_OF_STACK, stack_number(writer, status.stack));
	if (memcmp(&status.wait, &before->wait, sizeof(status.wait)) != 0)
		put_wait(writer, &message, &status.wait);
	if (arrlenu(message.bytes) > unchanged)
		proto_put_nested(&writer->batch, BATCH_THREAD, &message);
	arrfree(message.bytes);
	written->status = status;
}

static void put_stall(struct writer *writer, const struct recorded_stall *stall)
{
	struct proto message = { 0 };
	fields_put(&message, stall_fields, stall, NULL);
	proto_put_number(&message, FIELD_OF_STACK, stack_number(writer, stall->stack));
	put_wait(writer, &message, &stall->wait);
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

static int compare_stalls(const void *left, const void *right)
{
	const struct recorded_stall *a = left;
	const struct recorded_stall *b = right;
	int order = COMPARE(a->thread, b->thread);
	return order ? order : COMPARE(a->span.start, b->span.start);
}

// In whole units. The rest is @carried to the thread's next charge, so that its sum stays right.
static int64_t round_weight(int64_t time, int64_t unit, int64_t *carried)
{
	if (time <= 0)
		return 0;
	int64_t units = (time + *carried + unit / 2) / unit;
	*carried += time - units * unit;
	return units;
}

static struct column_row row_of(struct writer *writer, uint32_t thread, const struct stack *stack,
				struct span span)
{
	return (struct column_row){ .thread = thread,
				    .stack = stack_number(writer, stack),
				    .start = span.start / SPAN_GRAIN,
				    .length = span_length(span) / SPAN_GRAIN };
}

static void put_columns(struct writer *writer, unsigned first_field, struct proto *lists,
			unsigned count)
{
	for (unsigned i = 0; i < count && lists[i].bytes; i++)
		proto_put_nested(&writer->batch, first_field + i, &lists[i]);
}

static void put_charges(struct writer *writer, struct charge *charges, struct column_coder coder)
{
	struct proto lists[COLUMN_COUNT] = { 0 };
	int64_t unit = writer->header.weight_unit;
	coder.column_count = COLUMN_COUNT;
	vec_sort(charges, compare_charges);
	vec_each(charge, charges) {
		struct written_thread *thread = thread_of(writer->epoch, charge->thread);
		struct weight weight = charge->weight;
		int64_t cpu = round_weight(weight.cpu, unit, &thread->cpu_carried);
		int64_t other =
			round_weight(weight.wall - weight.cpu, unit, &thread->other_carried);
		if (!cpu && !other)
			continue;
		struct column_row row = row_of(writer, charge->thread, charge->stack, charge->span);
		row.wall = cpu + other;
		row.cpu =
			(charge->stack->state == STACK_RUNNING ? other : cpu) ? cpu : CPU_BY_STATE;
		columns_put(&coder, &row, lists);
	}
	put_columns(writer, BATCH_CHARGE_COLUMNS, lists, COLUMN_COUNT);
}

// On a machine that is short of CPUs, nearly every turn of a thread ends a stall.
static bool fits_columns(const struct recorded_stall *stall)
{
	return stall->kind == ACTIVITY_QUEUED && !stall->is_cut && !stall->earlier;
}

static void put_cpu_stalls(struct writer *writer, const struct recorded_stall *stalls, bool open,
			   struct column_coder coder)
{
	struct proto lists[STALL_COLUMN_COUNT] = { 0 };
	coder.column_count = STALL_COLUMN_COUNT;
	vec_each(stall, stalls) {
		if (!fits_columns(stall) || stall->is_open != open)
			continue;
		struct column_row row = row_of(writer, stall->thread, stall->stack, stall->span);
		columns_put(&coder, &row, lists);
	}
	put_columns(writer, open ? BATCH_OPEN_STALL_COLUMNS : BATCH_STALL_COLUMNS, lists,
		    STALL_COLUMN_COUNT);
}

static void put_stalls(struct writer *writer, struct recorded_stall *stalls,
		       struct column_coder coder)
{
	vec_sort(stalls, compare_stalls);
	put_cpu_stalls(writer, stalls, false, coder);
	put_cpu_stalls(writer, stalls, true, coder);
	vec_each(stall, stalls) {
		if (!fits_columns(stall))
			put_stall(writer, stall);
	}
}

void writer_add(struct writer *writer, struct interval *interval)
{
	if (!writer->epoch)
		write_header(writer, &interval->stats);
	proto_put_number(&writer->batch, BATCH_END, (uint64_t)interval->stats.elapsed);
	if (!writer->epoch || interval->new_epoch ||
	    writer->epoch->frames > SAVED_MAX_EPOCH_FRAMES / 2) {
		end_epoch(writer->epoch);
		writer->epoch = XCNEW(struct written_epoch);
		proto_put_number(&writer->batch, BATCH_NEW_EPOCH, true);
	}
	// Charges come first, so that their new stacks are numbered in turn.
	struct column_coder coder = { .header = &writer->header,
				      .batch_end = interval->stats.elapsed,
				      .first_new_stack = HASH_COUNT(writer->epoch->stacks) + 1 };
	put_charges(writer, interval->charges, coder);
	put_stalls(writer, interval->stalls, coder);
	put_status(writer, &interval->stats);
	vec_each(status, interval->threads)
		put_thread(writer, *status);
	proto_put_number(&writer->batch, BATCH_LISTS_TASKS, interval->lists_tasks);
	vec_each(summary, interval->tasks)
		put_tasks(writer, summary);
	site_writer_flush(&writer->sites, false);
	block_write(&writer->blocks, BLOCK_BATCH, &writer->batch);
}

void writer_finish(struct writer *writer)
{
	site_writer_flush(&writer->sites, true);
	block_write(&writer->blocks, BLOCK_END, &(struct proto){ 0 });
}
