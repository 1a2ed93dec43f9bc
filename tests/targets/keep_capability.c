// keep_capability NUMBER COMMAND...: root runs the command with that capability alone.
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		return 64;
	for (long capability = 0; capability < 64; capability++) {
		if (capability != strtol(argv[1], NULL, 10))
			prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
	}
	execvp(argv[2], argv + 2);
	return 127;
}
