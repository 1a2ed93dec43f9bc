// Dies in the way that its argument names.
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <sys/mman.h>
#include <thread>

#include "target.h"

struct NoPrice : std::runtime_error {
	using std::runtime_error::runtime_error;
};

static char *volatile pointer;

DISTINCT static void settle()
{
	throw NoPrice("planted-secret"); // THROW
}

DISTINCT static void sealed() noexcept // NOLINT(bugprone-exception-escape)
{
	settle();
}

DISTINCT static void handle(bool aborts)
{
	try {
		settle();
	} catch (const NoPrice &) {
		if (aborts)
			abort();
		throw 42;
	}
}

DISTINCT static void pass_on()
{
	std::exception_ptr kept;
	try {
		settle();
	} catch (...) {
		kept = std::current_exception();
	}
	std::rethrow_exception(kept);
}

DISTINCT static void die(const char *how)
{
	auto is = [how](const char *name) { return strcmp(how, name) == 0; };
	assert(!is("assertion")); // ASSERT
	if (is("double-free")) {
		pointer = static_cast<char *>(malloc(24));
		free(pointer);
		free(pointer); // NOLINT(clang-analyzer-unix.Malloc)
	} else if (is("overrun")) {
		char small[8];
		pointer = strcpy(small, "longer than its buffer" + !pointer); // NOLINT
	} else if (is("heap-overrun")) {
		pointer = static_cast<char *>(malloc(8));
		pointer[8] = 1; // OVERRUN
	} else if (is("guard")) {
		size_t page = 65536;
		pointer = static_cast<char *>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE,
						   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
		mprotect(pointer, page, PROT_NONE);
		*pointer = 1;
	} else if (is("null") || is("unmapped") || is("constant")) {
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		auto *nowhere = reinterpret_cast<char *>(is("null") ? 24 : 0x12340000);
		pointer = is("constant") ? const_cast<char *>("text") : nowhere;
		*pointer = 1;
	} else if (is("nested") || is("abort-in-catch")) {
		handle(!is("nested"));
	} else if (is("thread")) {
		std::thread(settle).join();
	} else {
		(is("noexcept") ? sealed : is("rethrown") ? pass_on : settle)();
	}
	pointer = nullptr;
}

int main(int, char **argv) // NOLINT(bugprone-exception-escape)
{
	die(argv[1]);
	return 0;
}
