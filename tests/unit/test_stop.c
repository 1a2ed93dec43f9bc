// What a stop makes of a real thread that has changed its state since it was last looked at.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/stop.h"
#include "sampler/target/procfs.h"
#include "tests/unit/unit.h"

static pid_t start_stopped_child(void)
{
	pid_t child = fork();
	if (child == 0) {
		raise(SIGSTOP);
		_exit(0);
	}
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	return child;
}

static void await_leaving_cpu(const struct task *task)
{
	for (struct task_syscall call; task_read_syscall(task, &call) && call.running;)
		sched_yield();
}

static void end_child(pid_t child)
{
	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

// It was seen between leaving its CPU and leaving the run queue, and has the same counters still.
TEST(a_thread_that_has_blocked_is_no_longer_taken_to_wait_for_a_cpu)
{
	pid_t child = start_stopped_child();
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(child);
	struct task task = task_at(tasks_fd, child);
	await_leaving_cpu(&task);
	struct queue_watch queue = { .queued_at = clock_now() };
	bool has_counters = task_read_schedstat(&task, &queue.stat);
	struct stop stop = { .task = &task, .allowed = ALLOW_RUNNING, .queue = &queue };
	bool is_clean = stops_perform(&(struct process){ 0 }, &stop, 1, (struct wakeup){ 0 },
				      clock_now() + 60 * SECOND);
	end_child(child);
	assert_true(has_counters && is_clean);
	assert_int_equal(stop.result, STOP_DECLINED);
}

TEST(a_run_between_two_readings_does_not_put_a_thread_on_a_cpu_for_good)
{
	pid_t child = start_stopped_child();
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(child);
	struct task task = task_at(tasks_fd, child);
	await_leaving_cpu(&task);
	struct schedstat stat;
	bool has_counters = task_read_schedstat(&task, &stat);
	struct schedstat stale = { .slices = stat.slices - 1 };
	struct queue_watch queue = { 0 };
	scheduling_locate(&queue, &task, &stale, &(struct wakeup){ 0 });
	enum run_place place = scheduling_locate(&queue, &task, &stat, &(struct wakeup){ 0 });
	end_child(child);
	assert_true(has_counters);
	assert_int_not_equal(place, RUN_PLACE_CPU);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_has_blocked_is_no_longer_taken_to_wait_for_a_cpu),
		cmocka_unit_test(
			a_run_between_two_readings_does_not_put_a_thread_on_a_cpu_for_good),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
