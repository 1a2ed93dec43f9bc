import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

// Runs through many kinds of short calls, so that samples fall in prologues, adapters and stubs.
// Each method has one caller, whose name is its own less the last letter.
public class Course {
    interface Step {
        int lapia(int value);
    }

    static class One implements Step {
        public int lapia(int value) { return lapiab(value) + 1; }
    }

    static class Two implements Step {
        public int lapia(int value) { return lapiab(value) + 2; }
    }

    static class Three implements Step {
        public int lapia(int value) { return lapiab(value) + 3; }
    }

    static final Step[] steps = { new One(), new Two(), new Three() };
    static final RuntimeException failure = new RuntimeException();
    static final byte[] bytes = new byte[600];
    static final MethodHandle handle;
    static Object kept;
    static volatile long sink;

    static {
        try {
            handle = MethodHandles.lookup().findStatic(
                Course.class, "lapha", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError(exception);
        }
    }

    static int lapiab(int value) { return value * 3; }
    static int lapi(int value) { return steps[value % 3].lapia(value); }

    static long lapwab(long a, long b, long c, long d, long e, long f, long g, long h, double i) {
        return a + b + c + d + e + f + g + h + (long) i;
    }
    static long lapwa(long a, long b, long c, long d, long e, long f, long g, long h) {
        return lapwab(h, g, f, e, d, c, b, a, Math.sqrt(a)) + 1;
    }
    static long lapw(int value) { return lapwa(value, 1, 2, 3, 4, 5, 6, 7); }

    static synchronized int lapsa(int value) { return value + 1; }
    static int laps(int value) { return lapsa(value) + (kept instanceof Step ? 1 : 0); }

    static void lapca(int value) { System.arraycopy(bytes, 0, bytes, 300, value & 255); }
    static void lapc(int value) {
        lapca(value);
        kept = value % 2 == 0 ? new int[value & 63] : steps[0];
    }

    static int lapha(int value) { return value ^ 5; }
    static int laph(int value) throws Throwable { return (int) handle.invokeExact(value); }

    static long lapn() { return Runtime.getRuntime().freeMemory() + System.nanoTime(); }

    static void lapeab() { throw failure; }
    static void lapea() { lapeab(); }
    static void lape() {
        try {
            lapea();
        } catch (RuntimeException expected) {
            sink++;
        }
    }

    static long lap(int value) throws Throwable {
        lapc(value);
        if (value % 512 == 0)
            lape();
        return lapi(value) + lapw(value) + laps(value) + laph(value) + (value % 16 == 0 ? lapn() : 0);
    }

    public static void main(String[] arguments) throws Throwable {
        for (int i = 0;; i = (i + 1) % 1_000_000_000) {
            sink = lap(i);
            if (i == 30_000 && arguments != null) {
                System.out.println("ready");
                arguments = null;
            }
        }
    }
}
