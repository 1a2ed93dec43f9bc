// A thread is stuck if every thread that could end its wait is stuck too. All that might be are
// taken to be, and then struck out until that holds for the rest.
#include "sampler/dump/wait_graph.h"

#include <fcntl.h>
#include <signal.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/dump/second_look.h"
#include "sampler/target/procfs.h"
#include "sampler/wait/child.h"
#include "sampler/wait/holders.h"

#define STANDARD_SIGNALS 0x7fffffffU // The C library catches some of the others for itself.

// Who could end a wait.
enum ender {
	ENDER_UNKNOWN,
	ENDER_OWNER, // One thread.
	ENDER_SIBLINGS, // Any thread of the same process.
	ENDER_HOLDERS, // Any thread of certain processes.
};

struct graph_process {
	uint64_t pid;
	struct process *process;
	struct snapshot *snapshot;
	size_t free_threads; // Those that are not stuck.
	bool was_read; // If so, the next two are known.
	bool has_timer, catches_signals;
	const struct graph_thread *outward; // A stuck thread that waits for another process.
};

struct graph_thread {
	uint64_t tid;
	struct thread_snapshot *thread;
	struct graph_process *process;
	struct holders holders; // Of a wait for a child, the children.
	enum ender ender; // Unknown once it is struck out.
	bool is_proved;
};

struct graph {
	struct gather_context *context;
	struct pacer *searches;
	int proc_fd; // The threads of parked processes are read through /proc itself.
	pid_t *pids; // A vector.
	struct graph_process *processes; // A vector, by ID.
	struct graph_thread *threads; // A vector of those that are blocked, by ID.
	bool was_read_again;
};

// For SCOPED: a process that was unparked for one use, or NULL.
static void park_again(struct process **process)
{
	if (*process)
		process_park(*process);
}

static struct process *unpark(struct process *process)
{
	if (!process->is_parked)
		return NULL;
	process_unpark(process);
	return process;
}

#define UNPARK_FOR_SCOPE(target)                                                                   \
	SCOPED(park_again) __attribute__((unused)) struct process *unparked = unpark(target)

static struct graph_process *find_process(const struct graph *graph, pid_t pid)
{
	struct graph_process *process = vec_floor(graph->processes, (uint64_t)pid);
	return process && process->pid == (uint64_t)pid ? process : NULL;
}

static struct graph_thread *find_stuck(const struct graph *graph, pid_t tid)
{
	struct graph_thread *node = vec_floor(graph->threads, (uint64_t)tid);
	return node && node->tid == (uint64_t)tid && node->ender ? node : NULL;
}

static enum ender ender_of(const struct thread_snapshot *thread)
{
	const struct wait *wait = &thread->wait;
	if (thread->state != 'S' || wait->limit != LIMIT_NONE)
		return ENDER_UNKNOWN;
	if (wait->kind == WAIT_PIPE)
		return string_has_word("read readv write writev", wait->syscall) ? ENDER_HOLDERS
										 : ENDER_UNKNOWN;
	if (wait->kind == WAIT_CHILD || wait->kind == WAIT_FILE_LOCK)
		return ENDER_HOLDERS;
	if (wait_blocker(wait) || (wait->owner_state == OWNER_ELSEWHERE && !wait->is_private))
		return ENDER_OWNER;
	return wait->is_private ? ENDER_SIBLINGS : ENDER_UNKNOWN;
}

static void build(struct graph *graph, const struct dumped_process *processes)
{
	vec_each(dumped, processes) {
		arrput(graph->pids, dumped->snapshot->pid);
		arrput(graph->processes, ((struct graph_process){ (uint64_t)dumped->snapshot->pid,
								  .process = dumped->process,
								  .snapshot = dumped->snapshot }));
	}
	vec_sort(graph->processes, compare_leading_key);
	vec_each(process, graph->processes) {
		int tasks_fd = process->process->is_parked ? graph->proc_fd
							   : process->process->proc.tasks_fd;
		vec_each(thread, process->snapshot->threads) {
			struct graph_thread node = { (uint64_t)thread->tid,
						     thread,
						     process,
						     { task_at(tasks_fd, thread->tid),
						       .wait = &thread->wait },
						     .ender = ender_of(thread) };
			process->free_threads += !node.ender && thread->state != 'Z';
			if (node.ender || thread->wait.inode)
				arrput(graph->threads, node);
		}
	}
	vec_sort(graph->threads, compare_leading_key);
}

// Of the threads that may be stuck, and with @for_peers of all on a pipe or a socket.
static void find_holders(struct graph *graph, bool for_peers)
{
	bool has_several = arrlen(graph->processes) > 1;
	struct holders **searches = NULL;
	vec_each(node, graph->threads) {
		const struct wait *wait = node->holders.wait;
		bool is_wanted = has_several && node->ender == ENDER_HOLDERS;
		if (is_wanted && wait->kind == WAIT_CHILD) {
			UNPARK_FOR_SCOPE(node->process->process);
			arrfree(node->holders.pids);
			node->holders.pids = child_list_awaited(node->process->process, wait);
			node->holders.is_complete = true;
		} else if (holders_can_be_sought(wait) &&
			   (is_wanted || (for_peers && wait->kind != WAIT_FILE_LOCK))) {
			arrput(searches, &node->holders);
		}
	}
	// A search costs no more than the rest of a dump of all processes, so it is not rationed.
	struct pacer *pacer =
		graph->context->settings->all ? &(struct pacer){ 0 } : graph->searches;
	holders_find(searches, graph->pids, pacer, graph->context->deadline);
	arrfree(searches);
}

static void name_peers(const struct graph *graph, const struct graph_thread *node)
{
	enum wait_kind kind = node->thread->wait.kind;
	if ((kind != WAIT_PIPE && kind != WAIT_SOCKET) || clock_now() > graph->context->deadline)
		return;
	struct peer *peers = NULL;
	vec_each(pid, node->holders.pids) {
		const struct graph_process *known = find_process(graph, *pid);
		struct task_stat stat;
		if (known || task_read_stat_of_leader(*pid, &stat))
			arrput(peers,
			       ((struct peer){ *pid, known ? known->snapshot->name : stat.name }));
	}
	pthread_mutex_lock(&graph->context->lock);
	node->thread->peers = peers;
	pthread_mutex_unlock(&graph->context->lock);
}

// /proc does not show an alarm, so a handler for one stands for it.
static void read_process(struct graph_process *node)
{
	if (node->was_read)
		return;
	node->was_read = true;
	UNPARK_FOR_SCOPE(node->process);
	int dir_fd = node->process->proc.dir_fd;
	SCOPED(free_pointer) char *status = procfs_read_all(dir_fd, "status");
	char timers[8];
	node->has_timer = procfs_status_bit(status, "SigCgt", SIGALRM - 1) ||
			  procfs_read(dir_fd, "timers", timers, sizeof(timers));
	node->catches_signals =
		strtoull(procfs_status_field(status, "SigCgt"), NULL, 16) & STANDARD_SIGNALS;
	// Some may have been left out of the dump, or have started since.
	node->free_threads +=
		process_count_threads(node->process) != arrlenu(node->snapshot->threads);
}

static bool is_all_stuck(struct graph_process *process)
{
	if (process && !process->free_threads)
		read_process(process);
	return process && !process->free_threads && !process->has_timer;
}

static bool has_stuck_holders(const struct graph *graph, const struct graph_thread *node)
{
	if (!node->holders.is_complete || !arrlen(node->holders.pids))
		return false;
	read_process(node->process);
	bool reads = string_starts_with(node->thread->wait.syscall, "read");
	vec_each(pid, node->holders.pids) {
		struct graph_process *holder = find_process(graph, *pid);
		// A signal handler often wakes its process through a pipe.
		if (!is_all_stuck(holder) ||
		    (reads && holder == node->process && holder->catches_signals))
			return false;
	}
	// Another thread could start a child, or kill one.
	return node->thread->wait.kind == WAIT_CHILD ? is_all_stuck(node->process)
						     : !node->process->has_timer;
}

static bool stays_stuck(const struct graph *graph, const struct graph_thread *node)
{
	if (node->ender == ENDER_OWNER)
		return find_stuck(graph, node->thread->wait.owner);
	return node->ender == ENDER_SIBLINGS ? is_all_stuck(node->process)
					     : has_stuck_holders(graph, node);
}

static void strike_out(struct graph_thread *node)
{
	node->process->free_threads += node->ender != ENDER_UNKNOWN;
	node->ender = ENDER_UNKNOWN;
}

static void prune(struct graph *graph)
{
	for (bool changed = true; changed;) {
		changed = false;
		bool is_late = clock_now() > graph->context->deadline;
		vec_each(node, graph->threads) {
			if (node->ender && (is_late || !stays_stuck(graph, node))) {
				strike_out(node);
				changed = true;
			}
		}
	}
}

static bool waits_outward(const struct graph_thread *node)
{
	return node->ender == ENDER_HOLDERS ||
	       (node->ender == ENDER_OWNER && node->thread->wait.owner_state == OWNER_ELSEWHERE);
}

// Of all the threads that could end a stuck one's wait, the one to follow; or 0.
static pid_t choose_blocker(const struct graph *graph, const struct graph_thread *node)
{
	pid_t owner = node->thread->wait.owner;
	if (node->ender != ENDER_HOLDERS)
		return node->ender == ENDER_OWNER ? owner : 0;
	pid_t chosen = 0;
	vec_each(pid, node->holders.pids) {
		const struct graph_process *holder = find_process(graph, *pid);
		if (holder && holder != node->process && holder->outward &&
		    (!chosen || *pid == owner))
			chosen = holder->outward->thread->tid;
	}
	return chosen;
}

// A vector of the stuck threads.
static struct waiter *list_waiters(struct graph *graph)
{
	vec_each(process, graph->processes)
		process->outward = NULL;
	vec_each(node, graph->threads) {
		if (!node->process->outward && waits_outward(node))
			node->process->outward = node;
	}
	struct waiter *waiters = NULL;
	vec_each(node, graph->threads) {
		if (node->ender)
			arrput(waiters, ((struct waiter){ node->thread->tid, &node->thread->wait,
							  node, choose_blocker(graph, node) }));
	}
	return waiters;
}

// A vector. The cycles within one process have been found with its capture.
static struct deadlock *find_cycles(struct graph *graph)
{
	struct waiter *waiters = list_waiters(graph);
	struct deadlock *cycles = deadlocks_find(waiters, NULL);
	arrfree(waiters);
	for (size_t i = arrlenu(cycles); i--;) {
		bool spans = false;
		vec_each(tid, cycles[i].tids)
			spans |= waits_outward(find_stuck(graph, *tid));
		if (!spans) {
			arrfree(cycles[i].tids);
			arrdel(cycles, i);
		}
	}
	return cycles;
}

// A deadlock says more.
static bool is_stuck_by_itself(struct graph_process *process)
{
	return !process->outward && !arrlen(process->snapshot->deadlocks) &&
	       arrlen(process->snapshot->threads) && is_all_stuck(process);
}

static bool has_finding(struct graph *graph)
{
	struct deadlock *cycles = find_cycles(graph);
	bool found = arrlen(cycles);
	deadlocks_free(cycles);
	vec_each(process, graph->processes)
		found |= is_stuck_by_itself(process);
	return found;
}

static bool probe_place(void *context, void *thread, uint64_t *slices)
{
	const struct graph *graph = context;
	const struct graph_thread *node = thread;
	return second_look_finds_in_place(node->thread, node->holders.task,
					  graph->context->deadline, slices);
}

// What concerns many threads is read again with the first of them.
static bool probe_owner(void *context, void *thread)
{
	struct graph *graph = context;
	const struct graph_thread *node = thread;
	if (!graph->was_read_again) {
		graph->was_read_again = true;
		wait_reader_forget_locks(graph->context->waits);
		find_holders(graph, false);
		vec_each(process, graph->processes) {
			if (!process->was_read)
				continue;
			process->was_read = false;
			read_process(process);
		}
	}
	UNPARK_FOR_SCOPE(node->process->process);
	const struct wait *then = &node->thread->wait;
	struct wait now =
		wait_describe(graph->context->waits, node->process->process, &node->holders.task,
			      &node->thread->call, &node->thread->trace);
	struct task_syscall call;
	return now.kind == then->kind && now.owner == then->owner && now.inode == then->inode &&
	       task_read_syscall(&node->holders.task, &call) && !call.running &&
	       call.number == node->thread->call.number &&
	       (!then->address || (call.arguments[1] == node->thread->call.arguments[1] &&
				   call.arguments[3] == node->thread->call.arguments[3]));
}

static void prove(struct graph *graph)
{
	struct waiter *waiters = list_waiters(graph);
	waiters_prove(waiters,
		      &(struct waiter_probe){ probe_place, probe_owner, graph,
					      second_look_pause(graph->context->deadline) });
	vec_each(waiter, waiters)
		((struct graph_thread *)waiter->thread)->is_proved = true;
	arrfree(waiters);
	vec_each(node, graph->threads) {
		if (!node->is_proved)
			strike_out(node);
	}
	prune(graph);
}

static void add_cycle(struct snapshot *snapshot, const struct deadlock *cycle)
{
	if (arrlen(snapshot->deadlocks) && arrlast(snapshot->deadlocks).tids[0] == cycle->tids[0])
		return;
	struct deadlock copy = { .behind = cycle->behind };
	vec_each(tid, cycle->tids)
		arrput(copy.tids, *tid);
	arrput(snapshot->deadlocks, copy);
}

static void report(struct graph *graph)
{
	struct deadlock *cycles = find_cycles(graph);
	pthread_mutex_lock(&graph->context->lock);
	vec_each(cycle, cycles) {
		vec_each(tid, cycle->tids)
			add_cycle(find_stuck(graph, *tid)->process->snapshot, cycle);
	}
	vec_each(process, graph->processes)
		process->snapshot->is_stuck = graph->was_read_again && is_stuck_by_itself(process);
	pthread_mutex_unlock(&graph->context->lock);
	deadlocks_free(cycles);
}

void wait_graph_examine(const struct dumped_process *processes, struct gather_context *context,
			struct pacer *searches)
{
	SCOPED(close_fd)
	int proc_fd = context->settings->all ? descriptor_open(AT_FDCWD, "/proc", O_PATH) : -1;
	struct graph graph = { .context = context, .searches = searches, .proc_fd = proc_fd };
	build(&graph, processes);
	find_holders(&graph, true);
	vec_each(node, graph.threads)
		name_peers(&graph, node);
	prune(&graph);
	if (has_finding(&graph)) {
		prove(&graph);
		report(&graph);
	}
	vec_each(node, graph.threads)
		arrfree(node->holders.pids);
	arrfree(graph.threads);
	arrfree(graph.processes);
	arrfree(graph.pids);
}
