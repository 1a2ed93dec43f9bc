// Waits in a method that a template calls.
module mill;

import core.stdc.stdio : fflush, puts, stdout;
import core.sys.posix.unistd : pause;

class Wheel
{
    final void turn(int times)
    {
        foreach (_; 0 .. times)
            pause();
    }
}

void grind(Grain)(Grain sacks)
{
    scope wheel = new Wheel;
    wheel.turn(cast(int) sacks);
}

void main()
{
    puts("ready");
    fflush(stdout);
    grind(2L);
}
