// Each thread waits in a closure or a call operator of its own, and is named after it.
#include <pthread.h>

#include "target.h"

// The comment in assembly keeps the compiler from merging the calls.
#define WAIT_AS(name)                                                                              \
	prctl(PR_SET_NAME, name);                                                                  \
	pthread_barrier_wait(&all_named);                                                          \
	pause();                                                                                   \
	__asm__ volatile("/* " name " */")

static pthread_barrier_t all_named;

// PLACED says whether the closures are inlined.
#define PLACE __attribute__((PLACED))

DISTINCT void encode(long which)
{
	auto first = [&]() PLACE { WAIT_AS("first"); };
	auto second = [&](long) PLACE { WAIT_AS("second"); };
	if (which == 0)
		first();
	if (which == 1)
		second(which);
	if (which == 2) {
		auto outer = [&]() PLACE {
			[&]() PLACE { WAIT_AS("nested"); }();
			NO_TAIL_CALL();
		};
		outer();
	}
	NO_TAIL_CALL();
}

namespace codec
{
DISTINCT static void decode(int)
{
	[]() PLACE { WAIT_AS("of int"); }();
}

static inline __attribute__((always_inline)) void decode(const char *)
{
	[]() PLACE { WAIT_AS("of text"); }();
}

// Other units may have this function too, so its closures have names that the ABI lays down.
DISTINCT inline void shared(long which)
{
	if (which == 5)
		[]() PLACE { WAIT_AS("shared 1"); }();
	if (which == 6)
		[]() PLACE { WAIT_AS("shared 2"); }();
}
} // namespace codec

namespace
{
struct Functor {
	PLACE void operator()()
	{
		WAIT_AS("functor");
	}
};
} // namespace

static void *run(void *argument)
{
	long which = (long)argument;
	encode(which);
	if (which == 3)
		codec::decode(1);
	if (which == 4)
		codec::decode("");
	codec::shared(which);
	Functor()();
	return nullptr;
}

int main()
{
	const long count = 8;
	pthread_barrier_init(&all_named, nullptr, count + 1);
	for (long which = 0; which < count; which++) {
		pthread_t thread;
		pthread_create(&thread, nullptr, run, (void *)which); // NOLINT(*-int-to-ptr)
	}
	pthread_barrier_wait(&all_named);
	announce_ready();
	pause();
}
