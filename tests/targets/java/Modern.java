import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CountDownLatch;

// What JDK 17 lacks: a virtual thread that has been resumed, and a foreign call that calls back.
public class Modern {
    static final CountDownLatch posed = new CountDownLatch(2);
    static volatile long sink;

    static void spin() {
        for (posed.countDown();;)
            sink++;
    }

    // Only its innermost frames are brought back from the heap when it goes on.
    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        Thread.yield();
        spin();
    }

    static void calledBack() throws Exception {
        posed.countDown();
        Thread.sleep(1_000_000);
    }

    static void callOut() {
        try {
            Linker linker = Linker.nativeLinker();
            var callback = linker.upcallStub(
                MethodHandles.lookup().findStatic(Modern.class, "run", MethodType.methodType(void.class)),
                FunctionDescriptor.ofVoid(), Arena.global());
            linker.downcallHandle(linker.defaultLookup().find("pthread_once").get(),
                                  FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.ADDRESS))
                .invoke(Arena.global().allocate(8), callback);
        } catch (Throwable problem) {
            throw new AssertionError(problem);
        }
    }

    static void run() {
        try {
            calledBack();
        } catch (Exception problem) {
            throw new AssertionError(problem);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread.ofVirtual().start(() -> descend(50));
        new Thread(Modern::callOut, "foreign").start();
        posed.await();
        System.out.println("ready");
        System.in.read();
    }
}
