/*
 * A stack counts only if its goroutine's record is the same before and after it is read. The record
 * counts switches in only 8 bits. So unless that was too quick for the count to come round, the
 * stack is read again, under the same check, and must be the same too.
 */
#include "resolve/runtime/go/listing.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/runtime/go/collections.h"
#include "resolve/runtime/go/stacks.h"

#define MAX_ATTEMPTS 8
#define WALKS 2
#define TOO_QUICK (10 * MICROSECOND) // For 256 switches.
#define WALKS_OF_COROUTINE 16 // The record counts no switch of an iterator.
#define MAX_FRAMES_IN_ALL (1 << 21) // Of distinct stacks.
#define REASON_COUNT 64
#define MAX_REASON_BYTES 48

struct listing {
	struct go_program *program;
	const struct task_request *request;
	struct go_stacks stacks;
	struct go_walk walk, again;
	struct go_collections collections;
	const char *reasons[REASON_COUNT]; // NULL until one is read.
};

static struct listing listing_begin(struct go_program *program, const struct task_request *request,
				    struct task_list *list)
{
	return (struct listing){ program, request,
				 .stacks = { list, .places = { .program = program } } };
}

static void listing_release(struct listing *listing)
{
	go_stacks_release(&listing->stacks);
	go_collections_release(&listing->collections);
	arrfree(listing->walk.places);
	arrfree(listing->again.places);
}

static const char *read_reason(struct go_program *program, uint64_t number)
{
	struct memory *memory = &program->runtime.memory;
	uint64_t word = memory->arch->word_size;
	uint64_t string = program->wait_reasons + 2 * word * number;
	uint64_t length = memory_word(memory, string + word);
	char text[MAX_REASON_BYTES + 1] = "";
	if (length <= MAX_REASON_BYTES)
		memory_read(memory, memory_word(memory, string), text, length);
	return strings_add(catalog_epoch_strings(program->runtime.catalog), text);
}

// NULL if there is none.
static const char *reason_of(struct listing *listing, const struct goroutine *goroutine)
{
	uint64_t status = goroutine->fields[GO_STATUS];
	uint64_t number = goroutine->fields[GO_WAIT_REASON];
	if ((status != GO_WAITING && status != GO_LEAKED) || number >= REASON_COUNT)
		return NULL;
	const char **reason = &listing->reasons[number];
	*reason = *reason ?: read_reason(listing->program, number);
	return **reason ? *reason : NULL;
}

// Whether the listing's walk is the stack that @goroutine had when it was read.
static bool walk_steadily(struct listing *listing, uint64_t address,
			  const struct goroutine *goroutine, int64_t quick_until)
{
	bool is_coroutine = strcmp(reason_of(listing, goroutine) ?: "", "coroutine") == 0;
	for (int i = 0; i < (is_coroutine ? WALKS_OF_COROUTINE : WALKS); i++) {
		struct goroutine after;
		go_walk_stack(&listing->stacks.places, goroutine,
			      i ? &listing->again : &listing->walk);
		if (!goroutine_read(listing->program, address, &after) ||
		    !goroutine_is_unchanged(goroutine, &after) ||
		    (i && !go_walks_agree(&listing->walk, &listing->again)))
			return false;
		if (!is_coroutine && clock_now() < quick_until)
			break;
	}
	return true;
}

static struct runtime_task running_task(uint64_t address, const struct goroutine *goroutine)
{
	const uint64_t *g = goroutine->fields;
	return (struct runtime_task){ .id = g[GO_ID],
				      .kind = TASK_GOROUTINE,
				      .state = "running",
				      .tid = (pid_t)MIN(g[GO_THREAD_ID], INT32_MAX),
				      .address = address,
				      .stack_end = g[GO_STACK_END] };
}

static void describe_rest(struct listing *listing, const struct goroutine *goroutine,
			  struct runtime_task *task)
{
	uint64_t since = goroutine->fields[GO_WAIT_SINCE];
	task->state = goroutine_state(goroutine);
	task->waits_on = reason_of(listing, goroutine);
	if (since && strcmp(task->state, "runnable") != 0)
		go_time_wait(listing->program, &listing->collections, listing->request->from_core,
			     since, task);
}

enum outcome {
	ALIVE,
	ENDED,
	UNREADABLE
};

// One that never holds still counts as running.
static enum outcome read_task(struct listing *listing, uint64_t address, struct runtime_task *ret)
{
	struct goroutine goroutine;
	bool is_read = false;
	bool is_steady = false;
	for (int i = 0; i < MAX_ATTEMPTS && !is_steady; i++) {
		// One that has been seen to change gets no benefit of the doubt.
		int64_t quick_until = i ? 0 : clock_now() + TOO_QUICK;
		// The record of one that has ended is briefly cleared when it is used again.
		is_read = goroutine_read(listing->program, address, &goroutine);
		if (is_read ? !goroutine_state(&goroutine) : goroutine.fields[GO_STATUS] == GO_DEAD)
			return ENDED;
		is_steady = is_read && !goroutine_is_running(&goroutine) &&
			    walk_steadily(listing, address, &goroutine, quick_until);
	}
	if (!is_read || goroutine.fields[GO_ID] > INT64_MAX)
		return UNREADABLE;
	*ret = running_task(address, &goroutine);
	if (is_steady) {
		describe_rest(listing, &goroutine, ret);
	} else {
		vec_clear(listing->walk.places);
		listing->walk.end = END_RUNNING;
	}
	go_stacks_set_walk(&listing->stacks, &goroutine, &listing->walk, ret);
	return ALIVE;
}

// A vector of the requested entries of allgs. The list only grows, but moves as it does.
static bool copy_addresses(struct go_program *program, const struct task_request *request,
			   uint8_t **ret, size_t *next)
{
	struct memory *memory = &program->runtime.memory;
	uint64_t word = memory->arch->word_size;
	for (int i = 0; i < MAX_ATTEMPTS; i++) {
		memory_refresh(memory);
		uint64_t array = memory_word(memory, program->allgs);
		uint64_t length = memory_word(memory, program->allgs + word);
		if (length > GO_MAX_GOROUTINES ||
		    length > memory_word(memory, program->allgs + 2 * word))
			continue;
		uint64_t count = length - MIN(request->first, length);
		*next = request->limit && count > request->limit ? request->first + request->limit
								 : 0;
		count = *next ? request->limit : count;
		arrsetlen(*ret, count * word);
		bool copied = !count || memory_read(memory, array + request->first * word, *ret,
						    count * word);
		memory_refresh(memory);
		if (copied && memory_word(memory, program->allgs) == array)
			return true;
	}
	vec_clear(*ret);
	*next = 0;
	return false;
}

void go_list_goroutines(struct go_program *program, const struct task_request *request,
			struct task_list *ret)
{
	const struct arch *arch = program->runtime.memory.arch;
	struct listing listing = listing_begin(program, request, ret);
	uint8_t *addresses = NULL;
	if (!copy_addresses(program, request, &addresses, &ret->next))
		ret->problem =
			"goroutines are not shown: the runtime's list of them cannot be read";
	size_t unreadable = 0;
	for (size_t at = 0; at < arrlenu(addresses) && !ret->problem; at += arch->word_size) {
		if ((ret->out_of_time = clock_now() >= request->deadline))
			break;
		struct runtime_task task;
		uint64_t address = load_uint(addresses + at, arch->word_size, arch->big_endian);
		enum outcome outcome = address ? read_task(&listing, address, &task) : ENDED;
		if (outcome == ALIVE)
			arrput(ret->tasks, task);
		unreadable += outcome == UNREADABLE;
		if (listing.stacks.frame_count > MAX_FRAMES_IN_ALL)
			ret->problem = "not all goroutines are shown: too many have deep stacks "
				       "that differ; lower --max-frames";
	}
	if (unreadable && !ret->problem)
		ret->problem = strings_format(catalog_epoch_strings(program->runtime.catalog),
					      "%zu of the goroutines cannot be shown: their memory "
					      "is missing or damaged",
					      unreadable);
	vec_sort(ret->tasks, compare_leading_key);
	arrfree(addresses);
	listing_release(&listing);
}

static const struct thread_trace *find_thread(const struct thread_trace *threads,
					      const struct goroutine *goroutine)
{
	vec_each(thread, threads) {
		vec_each(frame, thread->trace->frames) {
			if (frame->cfa > goroutine->fields[GO_STACK_START] &&
			    frame->cfa <= goroutine->fields[GO_STACK_END])
				return thread;
		}
	}
	return NULL;
}

// False if it has ended. It had its stack before the threads were captured, so if it has the same
// one now, then a thread that was on that stack was running it.
static bool settle(struct listing *listing, const struct thread_trace *threads,
		   struct runtime_task *task)
{
	struct goroutine goroutine;
	if (!goroutine_read(listing->program, task->address, &goroutine) ||
	    goroutine.fields[GO_ID] != task->id || !goroutine_state(&goroutine))
		return false;
	const struct thread_trace *thread = find_thread(threads, &goroutine);
	if (thread && goroutine.fields[GO_STACK_END] == task->stack_end) {
		task->tid = thread->tid;
		go_stacks_set_thread(&listing->stacks, &goroutine, thread->trace, task);
		return true;
	}
	return read_task(listing, task->address, task) == ALIVE &&
	       task->id == goroutine.fields[GO_ID];
}

void go_settle_goroutines(struct go_program *program, const struct task_request *request,
			  const struct thread_trace *threads, struct task_list *list)
{
	struct listing listing = listing_begin(program, request, list);
	size_t kept = 0;
	vec_each(task, list->tasks) {
		if (task->trace->end != END_RUNNING || settle(&listing, threads, task))
			list->tasks[kept++] = *task;
	}
	arrsetlen(list->tasks, kept);
	listing_release(&listing);
}
