#include "resolve/base/scoped.h"
#include "tests/unit/unit.h"
#include "ui/report/text.h"

static void assert_escaped(const char *text, const char *expected)
{
	SCOPED(free_pointer) char *escaped = text_escape(text);
	assert_string_equal(escaped, expected);
}

TEST(ordinary_text_is_unchanged)
{
	assert_escaped("Index<int>::scan(char const*)", "Index<int>::scan(char const*)");
	assert_escaped("größe 日本 😀", "größe 日本 😀");
	assert_int_equal(text_length("größe"), 5);
}

TEST(controls_are_spelled_out)
{
	assert_escaped("a\x1b[2J\n\x7f", "a\\x1b[2J\\x0a\\x7f");
	assert_escaped("\xc2\x9b", "\\xc2\\x9b");
	assert_int_equal(text_length("a\n"), 5);
}

TEST(invalid_utf8_is_spelled_out)
{
	assert_escaped("\xff", "\\xff");
	assert_escaped("\xc0\xaf", "\\xc0\\xaf"); // Overlong.
	assert_escaped("\xed\xa0\x80", "\\xed\\xa0\\x80"); // A surrogate.
	assert_escaped("x\xe6\x97", "x\\xe6\\x97"); // Cut off, as a thread's name may be.
}

TEST(repair_leaves_controls_to_the_format)
{
	SCOPED(free_pointer) char *repaired = text_repair("a\n\xff");
	assert_string_equal(repaired, "a\n\\xff");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_text_is_unchanged),
		cmocka_unit_test(controls_are_spelled_out),
		cmocka_unit_test(invalid_utf8_is_spelled_out),
		cmocka_unit_test(repair_leaves_controls_to_the_format),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
