#include "sampler/target/cpu_quota.h"
#include "tests/fuzz/fuzz.h"

FUZZ(input)
{
	char *text = xmemdup(input->bytes.data, input->bytes.size, input->bytes.size + 1);
	char *directory = cpu_quota_directory(text);
	assert(!directory || (*directory == '/' && !strstr(directory, "/..")));
	free(directory);
	free(text);
}
