// A process that is wrongly taken for ending holds no locks, and so closes a false deadlock.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/target/task.h"
#include "tests/unit/unit.h"

TEST(a_zombie_is_ending_and_so_is_a_process_that_is_gone)
{
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	siginfo_t info;
	assert_int_equal(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT), 0);
	assert_true(tasks_are_ending(child));
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_true(tasks_are_ending(child));
}

TEST(a_live_process_goes_on_however_few_descriptors_are_left)
{
	struct rlimit usual;
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	int first_free = dup(STDERR_FILENO);
	close(first_free);
	for (rlim_t left = 0; left < 4; left++) {
		struct rlimit few = { (rlim_t)first_free + left, usual.rlim_max };
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &few), 0);
		bool ending = tasks_are_ending(getpid());
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
		assert_false(ending);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_zombie_is_ending_and_so_is_a_process_that_is_gone),
		cmocka_unit_test(a_live_process_goes_on_however_few_descriptors_are_left),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
