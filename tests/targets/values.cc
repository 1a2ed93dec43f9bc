// Blocks with C++'s strings in scope.
#include <string>
#include <string_view>

#include "target.h"

enum class mode : unsigned char {
	idle,
	busy = 250
};

DISTINCT static long hold(const std::string &referred, std::string_view view, int &counter)
{
	std::string brief = "short";
	std::string with_nul("a\0b", 3);
	mode state = mode::busy;
	char byte;
	announce_ready();
	return read(STDIN_FILENO, &byte, 1) + counter + static_cast<long>(state) +
	       static_cast<long>(referred.size() + view.size() + brief.size() + with_nul.size());
}

int main()
{
	int counter = 41;
	auto *on_heap = new std::string("too long to be kept inside the object");
	long result = hold(*on_heap, std::string_view("a view, cut", 6), counter);
	delete on_heap;
	return result < 0;
}
