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

// It was seen between leaving its CPU and leaving the run queue, and has the same counters still.
TEST(a_thread_that_has_blocked_is_no_longer_taken_to_wait_for_a_cpu)
{
	pid_t child = start_stopped_child();
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(child);
	struct task task = task_at(tasks_fd, child);
	for (struct task_syscall call; task_read_syscall(&task, &call) && call.running;)
		sched_yield();
	struct queue_watch queue = { .queued_at = clock_now() };
	bool has_counters = task_read_schedstat(&task, &queue.stat);
	struct stop stop = { .task = &task, .allowed = ALLOW_RUNNING, .queue = &queue };
	bool is_clean = stops_perform(&(struct process){ 0 }, &stop, 1, (struct wakeup){ 0 },
				      clock_now() + 60 * SECOND);
	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_true(has_counters && is_clean);
	assert_int_equal(stop.result, STOP_DECLINED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_has_blocked_is_no_longer_taken_to_wait_for_a_cpu),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
