#include "sampler/saved/batch_reader.h"

#include <ctype.h>

#include "resolve/base/scoped.h"

static void forget_epoch(struct batch_reader *reader)
{
	vec_each(stack, reader->stacks)
		free(*stack);
	arrfree(reader->stacks);
	arrfree(reader->states);
	row_coder_destroy(TAKE(reader->coder));
	reader->frames = 0;
	hash_release(reader->threads, free);
	strings_release(&reader->strings);
	reader->interval.stats = (struct recording_stats){ 0 };
}

void batch_reader_release(struct batch_reader *reader)
{
	forget_epoch(reader);
	interval_release(&reader->interval);
	arrfree(reader->rows);
}

static struct site *site_of(struct batch_reader *reader, uint64_t number)
{
	struct site *site = site_numbers_find(reader->numbers, number);
	reader->failed |= !site;
	return site;
}

// 0 gives NULL.
static const struct stack *stack_of(struct batch_reader *reader, uint64_t number)
{
	reader->failed |= number > arrlenu(reader->stacks);
	return number && !reader->failed ? &reader->stacks[number - 1]->stack : NULL;
}

static void take(struct batch_reader *reader, const struct field *table,
		 const struct proto_field *field, void *object)
{
	reader->failed |= !fields_take(table, field, object, &reader->strings);
}

// For loops over a message, which end at the first fault in it.
static bool next(struct batch_reader *reader, struct cursor *message, struct proto_field *ret)
{
	bool any = !reader->failed && proto_next(message, ret);
	reader->failed |= message->failed;
	return any;
}

static struct wait read_wait(struct batch_reader *reader, struct cursor message)
{
	struct wait wait = { 0 };
	for (struct proto_field field; next(reader, &message, &field);) {
		const struct stack *base =
			field.number == WAIT_BASE ? stack_of(reader, field.value) : NULL;
		if (base && base->wait)
			wait = *base->wait;
		if (field.number == WAIT_VARIABLE)
			wait.variable = field.value ? site_of(reader, field.value) : NULL;
		take(reader, wait_fields, &field, &wait);
	}
	return wait;
}

static size_t count_numbers(struct bytes list)
{
	size_t count = 0;
	for (size_t i = 0; i < list.size; i++)
		count += list.data[i] < 0x80;
	return count;
}

// It has the sites in the list @own, and then the @shared outermost ones of @base.
static struct saved_stack *add_stack(struct batch_reader *reader, struct bytes own,
				     const struct stack *base, uint64_t shared)
{
	size_t own_depth = count_numbers(own);
	reader->failed |= shared > (base ? base->depth : 0) || !(own_depth + shared);
	reader->frames += own_depth + (size_t)shared + 1;
	reader->failed |= reader->frames > SAVED_MAX_EPOCH_FRAMES;
	if (reader->failed)
		return NULL;
	size_t depth = own_depth + (size_t)shared;
	struct saved_stack *saved = xcalloc(1, sizeof(*saved) + depth * sizeof(struct site *));
	saved->stack.depth = (uint32_t)depth;
	struct cursor list = proto_open(own);
	for (size_t i = 0; i < own_depth; i++)
		saved->stack.sites[i] = site_of(reader, cursor_uleb(&list));
	if (shared)
		memcpy(saved->stack.sites + own_depth, base->sites + (base->depth - shared),
		       (size_t)shared * sizeof(struct site *));
	arrput(reader->stacks, saved);
	return saved;
}

static void read_stack(struct batch_reader *reader, struct cursor message)
{
	struct stack model = { 0 };
	struct wait wait = { 0 };
	const struct stack *base = NULL;
	uint64_t shared = 0;
	struct bytes own = { 0 };
	for (struct proto_field field; next(reader, &message, &field);) {
		if (field.number == FIELD_OF_WAIT) {
			wait = read_wait(reader, proto_open(field.bytes));
			model.wait = &wait;
		} else if (field.number == STACK_BASE) {
			base = stack_of(reader, arrlenu(reader->stacks) + 1 - field.value);
		} else if (field.number == STACK_SHARED) {
			shared = field.value;
		} else if (field.number == STACK_SITES) {
			own = field.bytes;
		}
		take(reader, stack_fields, &field, &model);
	}
	struct saved_stack *saved = add_stack(reader, own, base, shared);
	if (!saved)
		return;
	saved->wait = wait;
	saved->stack.wait = model.wait ? &saved->wait : NULL;
	saved->stack.kind = model.kind;
	saved->stack.state = model.state;
	arrput(reader->states, model.state);
}

// The value of the field @number in @message, or 0.
static uint64_t find_value(struct cursor message, unsigned number)
{
	uint64_t value = 0;
	for (struct proto_field field; proto_next(&message, &field);)
		value = field.number == number ? field.value : value;
	return value;
}

struct saved_thread *batch_reader_find_thread(const struct batch_reader *reader, uint32_t number)
{
	struct saved_thread *thread;
	HASH_FIND(hh, reader->threads, &number, sizeof(number), thread);
	return thread;
}

static struct thread_status *thread_of(struct batch_reader *reader, uint32_t number)
{
	struct saved_thread *thread = batch_reader_find_thread(reader, number);
	if (!thread) {
		thread = XCNEW(struct saved_thread);
		thread->status.thread = number;
		HASH_ADD(hh, reader->threads, status.thread, sizeof(number), thread);
	}
	return &thread->status;
}

static void read_thread(struct batch_reader *reader, struct cursor message)
{
	uint64_t number = find_value(message, FIELD_OF_THREAD);
	reader->failed |= !number || number > UINT32_MAX;
	struct thread_status *status = thread_of(reader, (uint32_t)number);
	for (struct proto_field field; next(reader, &message, &field);) {
		if (field.number == FIELD_OF_STACK)
			status->stack = stack_of(reader, field.value);
		else if (field.number == FIELD_OF_WAIT)
			status->wait = read_wait(reader, proto_open(field.bytes));
		take(reader, thread_fields, &field, status);
	}
	reader->failed |= status->state && !isgraph((uint8_t)status->state);
	arrput(reader->interval.threads, *status);
}

static void read_stall(struct batch_reader *reader, struct cursor message)
{
	struct recorded_stall stall = { 0 };
	for (struct proto_field field; next(reader, &message, &field);) {
		if (field.number == FIELD_OF_STACK)
			stall.stack = stack_of(reader, field.value);
		else if (field.number == FIELD_OF_WAIT)
			stall.wait = read_wait(reader, proto_open(field.bytes));
		take(reader, stall_fields, &field, &stall);
	}
	// That is what a kind of a later release reads as.
	if (stall.kind == ACTIVITY_IDLE)
		return;
	reader->failed |=
		!stall.stack || span_length(stall.span) <= 0 || span_length(stall.held) < 0;
	arrput(reader->interval.stalls, stall);
}

static void read_tasks(struct batch_reader *reader, struct cursor message)
{
	struct task_summary summary = { 0 };
	for (struct proto_field field; next(reader, &message, &field);) {
		if (field.number == FIELD_OF_STACK)
			summary.stack = stack_of(reader, field.value);
		take(reader, tasks_fields, &field, &summary);
	}
	arrput(reader->interval.tasks, summary);
}

static void add_row(struct batch_reader *reader, const struct saved_row *row)
{
	struct interval *interval = &reader->interval;
	const struct saved_stack *saved = reader->stacks[row->stack - 1];
	const struct stack *stack = &saved->stack;
	__builtin_prefetch(&saved->number);
	if (row->kind == ROW_CHARGE) {
		arrput(interval->charges,
		       ((struct charge){ row->thread, stack, row->weight, row->span }));
	} else if (row->kind == ROW_LATEST_STACK) {
		struct thread_status *status = thread_of(reader, row->thread);
		status->stack = stack;
		arrput(interval->threads, *status);
	} else {
		arrput(interval->stalls,
		       ((struct recorded_stall){ .thread = row->thread,
						 .kind = ACTIVITY_QUEUED,
						 .is_open = row->kind == ROW_OPEN_STALL,
						 .span = row->span,
						 .stack = stack }));
	}
}

static void read_rows(struct batch_reader *reader, struct row_context context, struct bytes bytes)
{
	if (reader->failed || !bytes.size)
		return;
	reader->coder = reader->coder ?: row_coder_create();
	context.states = reader->states;
	vec_clear(reader->rows);
	reader->failed = !row_coder_read(reader->coder, &context, bytes, &reader->rows);
	for (size_t i = 0; !reader->failed && i < arrlenu(reader->rows); i++)
		add_row(reader, &reader->rows[i]);
}

int64_t batch_find_end(struct cursor message)
{
	uint64_t end = find_value(message, BATCH_END);
	return message.failed || end > SAVED_MAX_TIME ? -1 : (int64_t)end;
}

bool batch_reader_read(struct batch_reader *reader, struct cursor message)
{
	struct interval *interval = &reader->interval;
	int64_t end = batch_find_end(message);
	if (end < interval->stats.elapsed)
		return false;
	interval_clear(interval);
	interval->new_epoch = find_value(message, BATCH_NEW_EPOCH);
	if (interval->new_epoch)
		forget_epoch(reader);
	interval->stats.elapsed = end;
	struct row_context context = { .header = reader->header,
				       .batch_end = end,
				       .weight_unit = reader->header->weight_unit,
				       .first_new_stack = (uint32_t)arrlenu(reader->stacks) + 1 };
	struct bytes rows = { 0 };
	for (struct proto_field field; next(reader, &message, &field);) {
		struct cursor nested = proto_open(field.bytes);
		if (field.number == BATCH_STATUS)
			reader->failed = !fields_take_all(status_fields, field.bytes,
							  &interval->stats, &reader->strings);
		else if (field.number == BATCH_STACK)
			read_stack(reader, nested);
		else if (field.number == BATCH_THREAD)
			read_thread(reader, nested);
		else if (field.number == BATCH_STALL)
			read_stall(reader, nested);
		else if (field.number == BATCH_LISTS_TASKS)
			interval->lists_tasks = field.value;
		else if (field.number == BATCH_TASKS)
			read_tasks(reader, nested);
		else if (field.number == BATCH_ROWS)
			rows = field.bytes;
		else if (field.number == BATCH_WEIGHT_UNIT && field.value)
			context.weight_unit = (int64_t)MIN(field.value, SECOND + 1);
	}
	reader->failed |= context.weight_unit > SECOND;
	read_rows(reader, context, rows);
	return !reader->failed;
}
