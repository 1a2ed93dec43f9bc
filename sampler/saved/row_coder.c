#include "sampler/saved/row_coder.h"

#include "resolve/base/word_hash.h"
#include "sampler/saved/range_coder.h"

#define RECENT_STACKS 29
#define WALL_CLASSES 4
#define STATES (STACK_QUEUED + 1)

// How a row is laid out.
enum shape {
	SHAPE_ON_GRID, // A charge whose span is in grains.
	SHAPE_CHARGE,
	SHAPE_NONE, // It ends a thread's rows, and counts as the shape before the first.
	SHAPE_STALL,
	SHAPE_OPEN_STALL,
	SHAPE_LATEST_STACK,
	SHAPES
};

enum {
	STACK_BY_NUMBER,
	STACK_NEXT_NEW,
	STACK_SUCCESSOR, // Stacks that were new together mostly come together again.
	STACK_RECENT, // And up.
};

struct thread_history {
	uintptr_t thread;
	int64_t position; // Where its next span is likely to start.
	struct span exact; // Of its latest charge that was not on the grid.
	uint32_t recent_stacks[RECENT_STACKS]; // Latest first.
	UT_hash_handle hh;
};

struct models {
	struct number_model thread;
	struct number_model shape[SHAPES]; // By the shape before.
	struct number_model stack[SHAPES];
	struct bits_model stack_number;
	struct number_model grid_wall[STATES], grid_start[SHAPES];
	struct number_model grid_slack[STATES][WALL_CLASSES];
	bit_model repeats_span;
	struct number_model start[SHAPES], length[STATES];
	bit_model nearly_fills[STATES];
	struct number_model missing[STATES], wall[STATES], cpu[STATES];
};

struct row_coder {
	struct models models;
	struct thread_history *threads; // A hash map.
};

// The writing or reading of one batch's rows. In reading, a row is all zeros at first.
struct pass {
	struct range_coder range;
	struct row_coder *coder;
	struct models *models;
	const struct row_context *context;
	uint32_t next_new_stack;
	int64_t batch_end; // In whole span units.
	uint64_t next_thread; // The least that may follow.
	struct thread_history *thread;
	enum shape last_shape;
};

struct row_coder *row_coder_create(void)
{
	return XCNEW(struct row_coder);
}

void row_coder_destroy(struct row_coder *coder)
{
	if (coder)
		hash_release(coder->threads, free);
	free(coder);
}

// Returns @holds.
static bool require(struct pass *pass, bool holds)
{
	pass->range.input.failed |= !holds;
	return holds;
}

// 0 if that is too much, so that sums of a few cannot overflow.
static int64_t multiply(struct pass *pass, int64_t count, int64_t unit)
{
	int64_t time;
	bool fits = !__builtin_mul_overflow(count, unit, &time) && time >= -SAVED_MAX_TIME &&
		    time <= SAVED_MAX_TIME;
	return require(pass, fits) ? time : 0;
}

static int64_t code_time(struct pass *pass, struct number_model *model, int64_t time, int64_t unit)
{
	uint64_t count = pass->range.is_reading ? 0 : (uint64_t)(time / unit);
	return multiply(pass, (int64_t)range_code_number(&pass->range, model, count), unit);
}

static int64_t code_difference(struct pass *pass, struct number_model *model, int64_t time,
			       int64_t unit)
{
	uint64_t code = pass->range.is_reading ? 0 : zigzag_encode(time / unit);
	return multiply(pass, zigzag_decode(range_code_number(&pass->range, model, code)), unit);
}

// False at the end of the batch, for which @row is NULL.
static bool code_thread(struct pass *pass, const struct saved_row *row)
{
	uint64_t step = range_code_number(&pass->range, &pass->models->thread,
					  row ? row->thread - pass->next_thread + 1 : 0);
	pass->next_thread += step;
	if (!step || !require(pass, pass->next_thread - 1 <= UINT32_MAX))
		return false;
	uintptr_t number = (uintptr_t)(pass->next_thread - 1);
	HASH_FIND(hh, pass->coder->threads, &number, sizeof(number), pass->thread);
	if (!pass->thread) {
		pass->thread = XNEW(struct thread_history);
		*pass->thread = (struct thread_history){ number, .position = pass->batch_end };
		HASH_ADD(hh, pass->coder->threads, thread, sizeof(number), pass->thread);
	}
	pass->last_shape = SHAPE_NONE;
	return true;
}

static enum shape shape_of(const struct saved_header *header, const struct saved_row *row)
{
	if (row->kind == ROW_LATEST_STACK)
		return SHAPE_LATEST_STACK;
	if (row->kind != ROW_CHARGE)
		return row->kind == ROW_STALL ? SHAPE_STALL : SHAPE_OPEN_STALL;
	int64_t slack = span_length(row->span) - row_least_length(header, row->weight.wall);
	bool is_on_grid = header->grain > header->span_unit && slack >= 0 &&
			  !(slack % header->grain) && !(row->span.start % header->grain);
	return is_on_grid ? SHAPE_ON_GRID : SHAPE_CHARGE;
}

static enum shape code_shape(struct pass *pass, enum shape shape)
{
	uint64_t code =
		range_code_number(&pass->range, &pass->models->shape[pass->last_shape], shape);
	return require(pass, code < SHAPES) ? (enum shape)code : SHAPE_NONE;
}

static uint64_t choose_stack_code(const struct pass *pass, uint32_t stack)
{
	if (stack == pass->next_new_stack)
		return STACK_NEXT_NEW;
	for (unsigned i = 0; i < RECENT_STACKS; i++) {
		if (pass->thread->recent_stacks[i] == stack)
			return STACK_RECENT + i;
	}
	return stack == pass->thread->recent_stacks[0] + 1 ? STACK_SUCCESSOR : STACK_BY_NUMBER;
}

// 0 if there is no such stack.
static uint32_t code_stack(struct pass *pass, enum shape shape, uint32_t stack)
{
	uint32_t *recent = pass->thread->recent_stacks;
	size_t count = arrlenu(pass->context->states);
	uint64_t code = pass->range.is_reading ? 0 : choose_stack_code(pass, stack);
	code = range_code_number(&pass->range, &pass->models->stack[shape], code);
	if (!require(pass, code < STACK_RECENT + RECENT_STACKS))
		return 0;
	if (code == STACK_BY_NUMBER)
		stack = (uint32_t)range_code_bits(&pass->range, &pass->models->stack_number,
						  bit_length(count), stack);
	else if (code == STACK_NEXT_NEW)
		stack = pass->next_new_stack++;
	else
		stack = code == STACK_SUCCESSOR ? recent[0] + 1 : recent[code - STACK_RECENT];
	size_t passed = code < STACK_RECENT ? RECENT_STACKS - 1 : (size_t)code - STACK_RECENT;
	memmove(recent + 1, recent, passed * sizeof(*recent));
	recent[0] = stack;
	return require(pass, stack && stack <= count) ? stack : 0;
}

static void code_on_grid(struct pass *pass, enum stack_state state, struct saved_row *row)
{
	struct models *models = pass->models;
	const struct saved_header *header = pass->context->header;
	int64_t wall = code_time(pass, &models->grid_wall[state], row->weight.wall,
				 pass->context->weight_unit);
	int64_t start = pass->thread->position / header->grain * header->grain;
	start += code_difference(pass, &models->grid_start[pass->last_shape],
				 row->span.start - start, header->grain);
	int64_t end = start + row_least_length(header, wall);
	unsigned class = MIN(bit_length((uint64_t)(wall / header->grain)), WALL_CLASSES - 1);
	end += code_time(pass, &models->grid_slack[state][class], row->span.end - end,
			 header->grain);
	row->span = (struct span){ start, end };
	row->weight.wall = wall;
	pass->thread->position = start;
}

// A wait that goes on ends with the batch, which 0 stands for.
static struct span code_span(struct pass *pass, enum stack_state state, struct span span)
{
	int64_t unit = pass->context->header->span_unit;
	int64_t start = pass->thread->position;
	start += code_difference(pass, &pass->models->start[pass->last_shape], span.start - start,
				 unit);
	int64_t length = code_time(pass, &pass->models->length[state],
				   span.end == pass->batch_end ? 0 : span_length(span), unit);
	return (struct span){ start, length ? start + length : pass->batch_end };
}

// A time either fills most of its span, or little of it.
static int64_t code_wall(struct pass *pass, enum stack_state state, const struct saved_row *row)
{
	struct models *models = pass->models;
	int64_t unit = pass->context->weight_unit;
	int64_t full = span_length(row->span) / unit * unit;
	int64_t wall = row->weight.wall;
	if (range_code_flag(&pass->range, &models->nearly_fills[state], wall > full / 4 * 3))
		return full - code_difference(pass, &models->missing[state], full - wall, unit);
	return code_time(pass, &models->wall[state], wall, unit);
}

static int64_t code_cpu(struct pass *pass, enum stack_state state, struct weight weight)
{
	int64_t unit = pass->context->weight_unit;
	int64_t likely = state == STACK_RUNNING ? weight.wall : 0;
	int64_t code = code_time(pass, &pass->models->cpu[state],
				 weight.cpu == likely ? 0 : weight.cpu + unit, unit);
	return code ? code - unit : likely;
}

static void code_row(struct pass *pass, enum shape shape, struct saved_row *row)
{
	struct thread_history *thread = pass->thread;
	row->thread = (uint32_t)thread->thread;
	row->stack = code_stack(pass, shape, row->stack);
	if (!row->stack)
		return;
	enum stack_state state = pass->context->states[row->stack - 1];
	if (shape == SHAPE_ON_GRID) {
		code_on_grid(pass, state, row);
	} else if (shape == SHAPE_CHARGE) {
		row->span = thread->exact = code_span(pass, state, row->span);
		row->weight.wall = code_wall(pass, state, row);
		thread->position = row->span.end;
	} else if (shape == SHAPE_LATEST_STACK) {
		row->kind = ROW_LATEST_STACK;
	} else {
		row->kind = shape == SHAPE_STALL ? ROW_STALL : ROW_OPEN_STALL;
		bool repeats = range_code_flag(&pass->range, &pass->models->repeats_span,
					       span_equal(row->span, thread->exact));
		row->span = repeats ? thread->exact : code_span(pass, state, row->span);
	}
	if (row->kind == ROW_CHARGE)
		row->weight.cpu = code_cpu(pass, state, row->weight);
	pass->last_shape = shape;
}

static struct pass begin_pass(struct row_coder *coder, const struct row_context *context,
			      struct range_coder range)
{
	int64_t unit = context->header->span_unit;
	return (struct pass){ .range = range,
			      .coder = coder,
			      .models = &coder->models,
			      .context = context,
			      .next_new_stack = context->first_new_stack,
			      .batch_end = context->batch_end / unit * unit };
}

struct proto row_coder_write(struct row_coder *coder, const struct row_context *context,
			     const struct saved_row *rows)
{
	struct pass pass = begin_pass(coder, context, range_coder_for_writing());
	for (size_t i = 0; code_thread(&pass, i < arrlenu(rows) ? &rows[i] : NULL);) {
		for (; i < arrlenu(rows) && rows[i].thread == pass.thread->thread; i++) {
			struct saved_row row = rows[i];
			code_row(&pass, code_shape(&pass, shape_of(context->header, &row)), &row);
		}
		code_shape(&pass, SHAPE_NONE);
	}
	return (struct proto){ range_coder_finish(&pass.range) };
}

static bool is_valid(const struct saved_row *row)
{
	if (row->kind == ROW_LATEST_STACK)
		return row->thread;
	return row->span.start >= 0 && span_length(row->span) > 0 &&
	       row->span.end <= SAVED_MAX_TIME && row->weight.cpu >= 0 &&
	       row->weight.cpu <= row->weight.wall && row->weight.wall <= SAVED_MAX_TIME;
}

bool row_coder_read(struct row_coder *coder, const struct row_context *context, struct bytes bytes,
		    struct saved_row **ret)
{
	struct pass pass = begin_pass(coder, context, range_coder_for_reading(bytes));
	const struct cursor *input = &pass.range.input;
	while (!input->failed && code_thread(&pass, NULL)) {
		for (enum shape shape;
		     !input->failed && (shape = code_shape(&pass, SHAPE_NONE)) != SHAPE_NONE;) {
			struct saved_row row = { 0 };
			code_row(&pass, shape, &row);
			if (require(&pass, is_valid(&row) && arrlenu(*ret) < SAVED_MAX_ROWS))
				arrput(*ret, row);
		}
		require(&pass, pass.last_shape != SHAPE_NONE);
	}
	return !input->failed && input->offset == bytes.size;
}
