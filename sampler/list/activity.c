#include "sampler/list/activity.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

// A process that does not run can still lose memory, and a thread of it can be woken in vain.
#define FULL_READING_INTERVAL (10 * SECOND)
#define THREADS_PACE ((struct pace){ .share = 200, .burst = 100 * MILLISECOND })
#define MIN_TIME_FOR_SHARES (80 * MILLISECOND) // The kernel gives them in ticks of 10 ms.

struct metered_thread {
	uint64_t tid;
	char state;
	struct schedstat counted;
	double cpu, waiting;
};

static double load_of(int64_t time, int64_t interval)
{
	return interval ? (double)MAX(time, 0) / (double)interval : 0;
}

static bool is_asleep(char state)
{
	return state != 'R' && state != 'D';
}

// @thread has the reading before, or zeros. @state is 0 unless it is known.
static bool measure_thread(struct metered_thread *thread, const struct task *task, char state,
			   int64_t interval, bool fully)
{
	struct schedstat now;
	if (!task_read_schedstat(task, &now))
		return false;
	if (now.slices < thread->counted.slices)
		*thread = (struct metered_thread){ .tid = thread->tid };
	bool ran = now.slices != thread->counted.slices || now.running != thread->counted.running;
	struct task_stat stat = { .state = (char)(state ?: thread->state) };
	if (!state && (ran || fully || !thread->state || !is_asleep(thread->state)) &&
	    !task_read_stat(task, &stat))
		return false;
	// The kernel counts a wait only when it ends, which for a starved thread may be never.
	bool starved = !ran && thread->state == 'R' && stat.state == 'R';
	now.ready = MAX(now.ready, thread->counted.ready + (starved ? interval : 0));
	thread->cpu = MIN(load_of(now.running - thread->counted.running, interval), 1);
	thread->waiting =
		MIN(load_of(now.ready - thread->counted.ready, interval), 1 - thread->cpu);
	thread->counted = now;
	thread->state = stat.state;
	return true;
}

// Each part goes to the thread that the middle of it falls on.
static void divide_cpu(const struct metered_thread *threads, struct cpu_part parts[CPU_PARTS])
{
	double total = 0;
	vec_each(thread, threads)
		total += thread->cpu;
	memset(parts, 0, CPU_PARTS * sizeof(*parts));
	double passed = 0;
	unsigned count = 0;
	vec_each(thread, threads) {
		passed += thread->cpu;
		while (count < CPU_PARTS && passed > (count + 0.5) * total / CPU_PARTS)
			parts[count++] = (struct cpu_part){ (pid_t)thread->tid, thread->cpu };
	}
}

static void sum_threads(struct activity_meter *meter, int tasks_fd)
{
	struct process_activity *activity = &meter->activity;
	pid_t stuck_before = activity->stuck_tid;
	activity->waiting = activity->running = activity->uninterruptible = 0;
	activity->stuck_tid = 0;
	vec_each(thread, meter->threads) {
		activity->waiting += thread->waiting;
		activity->running += thread->state == 'R';
		activity->uninterruptible += thread->state == 'D';
		if (thread->state == 'D' &&
		    (!activity->stuck_tid || (pid_t)thread->tid == stuck_before))
			activity->stuck_tid = (pid_t)thread->tid;
	}
	divide_cpu(meter->threads, activity->parts);
	struct task stuck = task_at(tasks_fd, activity->stuck_tid);
	SCOPED(free_pointer) char *function = stuck.tid ? task_read_file(&stuck, "wchan") : NULL;
	snprintf(activity->kernel_function.text, sizeof(activity->kernel_function.text), "%s",
		 function && strcmp(function, "0") != 0 ? function : "");
}

// The files of the process itself serve for its only thread.
static void measure_threads(struct activity_meter *meter, int64_t now, bool fully)
{
	bool is_alone = meter->activity.threads == 1;
	int64_t cpu_before = is_alone ? 0 : clock_thread_cpu();
	SCOPED(close_fd) int tasks_fd = is_alone ? -1 : procfs_open_tasks(meter->pid);
	int dir_fd = is_alone ? meter->proc_fd : tasks_fd;
	pid_t *tids = is_alone ? NULL : procfs_list(tasks_fd, ".");
	if (is_alone)
		arrput(tids, meter->pid);
	int64_t interval = meter->threads_read_at ? now - meter->threads_read_at : 0;
	struct metered_thread *threads = NULL;
	vec_each(tid, tids) {
		const struct metered_thread *known = vec_floor(meter->threads, (uint64_t)*tid);
		struct metered_thread thread = { .tid = (uint64_t)*tid };
		thread = known && known->tid == thread.tid ? *known : thread;
		struct task task = task_at(dir_fd, *tid);
		char state = (char)(*tid == meter->pid ? meter->activity.state : 0);
		if (measure_thread(&thread, &task, state, interval, fully))
			arrput(threads, thread);
	}
	arrfree(tids);
	vec_sort(threads, compare_leading_key);
	arrfree(meter->threads);
	meter->threads = threads;
	meter->threads_read_at = now;
	sum_threads(meter, dir_fd);
	if (!is_alone)
		pacer_charge(&meter->threads_pacer, THREADS_PACE, clock_thread_cpu() - cpu_before);
}

static void rest_threads(struct activity_meter *meter, int64_t now)
{
	meter->activity.waiting = 0;
	memset(meter->activity.parts, 0, sizeof(meter->activity.parts));
	// While the pace holds readings back, some time is still to be accounted for.
	if (meter->threads_read_at == meter->read_at)
		meter->threads_read_at = now;
}

static void read_sizes(struct activity_meter *meter)
{
	char path[32];
	struct stat tasks;
	snprintf(path, sizeof(path), "%d/task", meter->pid);
	if (fstatat(meter->proc_fd, path, &tasks, 0) == 0) {
		meter->activity.uid = tasks.st_uid;
		meter->activity.threads = (unsigned)MAX(tasks.st_nlink, 3) - 2;
	}
	char text[160];
	snprintf(path, sizeof(path), "%d/statm", meter->pid);
	if (!meter->activity.is_kernel_thread &&
	    procfs_read(meter->proc_fd, path, text, sizeof(text)))
		meter->activity.resident =
			strtoull(strchrnul(text, ' '), NULL, 10) * (unsigned)getpagesize();
}

static void start_afresh(struct activity_meter *meter, int64_t unborn_at)
{
	activity_meter_release(meter);
	*meter = (struct activity_meter){ meter->proc_fd, meter->pid, .read_at = unborn_at,
					  .threads_read_at = unborn_at };
}

static void measure_kernel_share(struct activity_meter *meter, const struct task_stat *stat)
{
	int64_t system = stat->system_time - meter->system_time;
	int64_t all = stat->user_time - meter->user_time + system;
	if (meter->read_at && all < MIN_TIME_FOR_SHARES && meter->activity.cpu > 0)
		return;
	meter->activity.kernel_share =
		meter->read_at && all >= MIN_TIME_FOR_SHARES ? load_of(system, all) : 0;
	meter->user_time = stat->user_time;
	meter->system_time = stat->system_time;
}

void activity_meter_read(struct activity_meter *meter)
{
	struct process_activity *activity = &meter->activity;
	struct task_stat stat;
	meter->is_gone = !task_read_stat_at(meter->proc_fd, meter->pid, &stat);
	if (meter->is_gone)
		return;
	int64_t cpu_time = process_cpu_time(meter->pid);
	int64_t now = clock_now();
	if (!activity->state || stat.start_time != activity->start_time)
		start_afresh(meter, activity->state ? meter->read_at : meter->unborn_at);
	bool fully = !activity->state || now - meter->fully_read_at >= FULL_READING_INTERVAL;
	bool changed = fully || cpu_time != activity->cpu_time || stat.state != activity->state;
	activity->cpu =
		load_of(cpu_time - activity->cpu_time, meter->read_at ? now - meter->read_at : 0);
	activity->cpu_time = MAX(cpu_time, activity->cpu_time);
	activity->name = stat.name;
	activity->state = stat.state;
	activity->parent = stat.parent;
	activity->start_time = stat.start_time;
	activity->is_kernel_thread = stat.is_kernel_thread;
	measure_kernel_share(meter, &stat);
	if (changed)
		read_sizes(meter);
	// A running thread's time is counted a tick late, which a short interval would show.
	activity->cpu = MIN(activity->cpu, (double)MAX(activity->threads, arrlenu(meter->threads)));
	if (!changed && !activity->running && !activity->uninterruptible)
		rest_threads(meter, now);
	else if (pacer_is_due(&meter->threads_pacer, now))
		measure_threads(meter, now, fully);
	meter->fully_read_at = fully ? now : meter->fully_read_at;
	meter->read_at = now;
}

void activity_meter_release(struct activity_meter *meter)
{
	arrfree(meter->threads);
}
