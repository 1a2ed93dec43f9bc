import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

// Spends its time in three methods, which the compiler inlines into one. For each line of its input
// it prints the nanoseconds of CPU time that each has had.
public class Shares {
    static final ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    static final long[] spent = new long[3];
    static long state = 1;

    static long mix(long value) {
        return value * 6364136223846793005L + (value >>> 29);
    }

    static void large(long rounds) {
        for (long i = 0; i < 6 * rounds; i++) // in large
            state = mix(state);
    }

    static void medium(long rounds) {
        for (long i = 0; i < 3 * rounds; i++)
            state = mix(state);
    }

    static void small(long rounds) {
        for (long i = 0; i < rounds; i++)
            state = mix(state);
    }

    static void round(long rounds) {
        long start = clock.getCurrentThreadCpuTime();
        large(rounds);
        long first = clock.getCurrentThreadCpuTime();
        medium(rounds);
        long second = clock.getCurrentThreadCpuTime();
        small(rounds);
        spent[2] += clock.getCurrentThreadCpuTime() - second;
        spent[1] += second - first;
        spent[0] += first - start;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 20_000; i++)
            round(20);
        Unloading.runCopy(Unloading.readCopy(), 'A');
        System.gc();
        System.out.println("ready");
        for (java.util.Random random = new java.util.Random(1);;) {
            round(20_000 + random.nextInt(20_000));
            if (System.in.available() > 0 && System.in.read() == '\n')
                System.out.println(spent[0] + " " + spent[1] + " " + spent[2]);
        }
    }
}
