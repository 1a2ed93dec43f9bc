// Throws through a clean-up to a handler, after a SIGSTOP. It needs no C++ headers.
#include <signal.h>

#include "target.h"

static volatile int cleanups;

struct counted {
	~counted()
	{
		cleanups = cleanups + 1;
	}
};

DISTINCT static void fail()
{
	throw 1;
}

DISTINCT static void clean_up_after()
{
	counted local;
	fail();
}

extern "C" DISTINCT void course()
{
	try {
		clean_up_after();
	} catch (int) {
	}
}

int main()
{
	course(); // The libraries bind their calls the first time.
	raise(SIGSTOP);
	course();
	_exit(0);
}
