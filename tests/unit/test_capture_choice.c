#include "sampler/capture/choice.h"
#include "tests/unit/unit.h"

#define CHOICE(...) capture_choose((struct capture_facts){ __VA_ARGS__ })

TEST(the_gentlest_comes_first)
{
	for (enum capture_purpose purpose = FOR_DUMP; purpose <= FOR_RECORDING; purpose++) {
		assert_int_equal(CHOICE(.purpose = purpose), CAPTURE_PEEK);
		assert_int_equal(CHOICE(.purpose = purpose, .running = true), CAPTURE_PERF);
		assert_int_equal(CHOICE(.purpose = purpose, .needs_stop = true), CAPTURE_PTRACE);
		assert_int_equal(CHOICE(.purpose = purpose, .running = true, .needs_stop = true),
				 CAPTURE_PTRACE);
	}
}

TEST(a_stop_that_would_be_felt_must_be_asked_for)
{
	for (enum stop_effect effect = EFFECT_REPAIRED; effect <= EFFECT_VISIBLE; effect++) {
		assert_int_equal(CHOICE(.effect = effect, .needs_stop = true), CAPTURE_NONE);
		assert_int_equal(CHOICE(.effect = effect, .sampler = SAMPLER_PTRACE),
				 CAPTURE_PTRACE);
		assert_int_equal(CHOICE(.effect = effect, .purpose = FOR_CRASH), CAPTURE_PTRACE);
	}
	assert_int_equal(CHOICE(.sampler = SAMPLER_PERF, .running = true, .needs_stop = true),
			 CAPTURE_NONE);
}

TEST(a_recording_never_restarts_a_timeout)
{
	assert_int_equal(CHOICE(SAMPLER_PTRACE, FOR_RECORDING, .effect = EFFECT_TIMEOUT_RESTARTS),
			 CAPTURE_PEEK);
	assert_int_equal(CHOICE(SAMPLER_PTRACE, FOR_RECORDING, .effect = EFFECT_REPAIRED),
			 CAPTURE_PTRACE);
}

TEST(a_thread_that_will_not_stop_is_peeked_at)
{
	assert_int_equal(CHOICE(.sampler = SAMPLER_PTRACE, .uninterruptible = true), CAPTURE_PEEK);
	assert_int_equal(CHOICE(.purpose = FOR_CRASH, .stop_failed = true), CAPTURE_PEEK);
	assert_int_equal(CHOICE(.uninterruptible = true, .needs_stop = true), CAPTURE_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_gentlest_comes_first),
		cmocka_unit_test(a_stop_that_would_be_felt_must_be_asked_for),
		cmocka_unit_test(a_recording_never_restarts_a_timeout),
		cmocka_unit_test(a_thread_that_will_not_stop_is_peeked_at),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
