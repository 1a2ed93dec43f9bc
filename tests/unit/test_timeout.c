#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "resolve/base/clock.h"
#include "sampler/wait/timeout.h"
#include "tests/unit/unit.h"

// Our own memory stands in for the target's.
static struct process self;

static size_t read_own(void *context, struct live_addr address, void *buffer, size_t size)
{
	(void)context;
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	memcpy(buffer, (const void *)(uintptr_t)address.v, size);
	return size;
}

static int open_self(void **state)
{
	*state = catalog_create();
	self.arch = arch_host(sizeof(long));
	self.space = space_create(*state, (struct space_source){ .read = read_own });
	return 0;
}

static int close_self(void **state)
{
	space_destroy(self.space);
	catalog_destroy(*state);
	return 0;
}

static int64_t of_futex(int command, const struct timespec *timeout, int64_t time)
{
	struct task_syscall call = { .number = SYS_futex,
				     .arguments = { 0, (uint64_t)command, 0, (uintptr_t)timeout } };
	return timeout_length(&self, &call, time);
}

TEST(a_relative_timeout_is_its_length)
{
	struct timespec timeout = { 1, 250 };
	struct task_syscall poll = { .number = SYS_ppoll, .arguments[2] = (uintptr_t)&timeout };
	struct task_syscall select = { .number = SYS_pselect6,
				       .arguments[4] = (uintptr_t)&timeout };
	assert_int_equal(timeout_length(&self, &poll, 0), SECOND + 250);
	assert_int_equal(timeout_length(&self, &select, 0), SECOND + 250);
	assert_int_equal(of_futex(FUTEX_WAIT_PRIVATE, &timeout, 0), SECOND + 250);
	assert_int_equal(timeout_read(&self, "select", (uintptr_t)&timeout),
			 SECOND + 250 * MICROSECOND);
}

TEST(a_deadline_is_by_its_own_clock_and_on_average_half_over)
{
	struct timespec steady = clock_timespec(clock_now() + 1000 * SECOND);
	struct timespec of_day = clock_timespec(clock_read(CLOCK_REALTIME) + 1000 * SECOND);
	assert_near(of_futex(FUTEX_WAIT_BITSET, &steady, clock_now()), 2000 * SECOND, 100 * SECOND);
	assert_near(of_futex(FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, &of_day, clock_now()),
		    2000 * SECOND, 100 * SECOND);
}

TEST(what_is_no_timeout_is_never_over)
{
	assert_int_equal(of_futex(FUTEX_WAIT, NULL, 0), NEVER);
	assert_int_equal(of_futex(FUTEX_WAIT, &(struct timespec){ -1, 0 }, 0), NEVER);
	assert_int_equal(of_futex(FUTEX_WAIT, &(struct timespec){ 0, SECOND }, 0), NEVER);
	assert_int_equal(of_futex(FUTEX_WAIT_BITSET, &(struct timespec){ 0, 1 }, clock_now()),
			 NEVER);
	assert_int_equal(timeout_length(&self, &(struct task_syscall){ .number = SYS_read }, 0),
			 NEVER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_relative_timeout_is_its_length),
		cmocka_unit_test(a_deadline_is_by_its_own_clock_and_on_average_half_over),
		cmocka_unit_test(what_is_no_timeout_is_never_over),
	};
	return cmocka_run_group_tests(tests, open_self, close_self);
}
