import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

// Threads that each hold a pose. The argument is the library of its native methods.
public class Poses {
    static class Ledger {}
    static class Stock {}

    interface Pose {
        void hold() throws Exception;
    }

    static final CountDownLatch never = new CountDownLatch(1);
    static volatile boolean arrived;
    static volatile long sink;

    static native void callBack();
    static native void pauseWithoutFrame();
    static native void lockMutex();

    static Thread start(String name, Thread.State state, Pose pose) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                pose.hold();
            } catch (Exception exception) {
                throw new RuntimeException(exception);
            }
        }, name);
        thread.start();
        await(thread, state);
        return thread;
    }

    static void await(Thread thread, Thread.State state) throws Exception {
        while (state == Thread.State.RUNNABLE ? !arrived : thread.getState() != state)
            Thread.sleep(1);
        arrived = false;
    }

    static void rest(boolean forGood) throws Exception {
        if (forGood)
            Thread.sleep(1_000_000);
    }

    static void inner(boolean forGood) throws Exception {
        rest(forGood); // in inner
    }

    static void middle(boolean forGood) throws Exception {
        inner(forGood); // in middle
    }

    static void outer(boolean forGood) throws Exception {
        middle(forGood); // in outer
    }

    static class Shape {
        int sides() {
            return 3;
        }
    }

    static class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    // It is compiled for the only kind of shape that there is, until a square is made.
    static void measure(Shape shape, boolean forGood) throws Exception {
        sink += shape.sides();
        inner(forGood); // in measure
    }

    static void größe𝒳() throws Exception {
        rest(true);
    }

    static void calledBack() throws Exception {
        rest(true);
    }

    static void takeBoth(Object first, Object second, CountDownLatch both) throws Exception {
        synchronized (first) {
            both.countDown();
            both.await();
            synchronized (second) {
                sink++;
            }
        }
    }

    static void hold(Object monitor) throws Exception {
        synchronized (monitor) {
            never.await();
        }
    }

    static void poseWithMonitors() throws Exception {
        Object ledger = new Ledger(), stock = new Stock(), held = new Stock();
        CountDownLatch both = new CountDownLatch(2);
        Thread buyer = start("buyer", Thread.State.WAITING, () -> takeBoth(ledger, stock, both));
        start("seller", Thread.State.BLOCKED, () -> takeBoth(stock, ledger, both));
        await(buyer, Thread.State.BLOCKED);
        Thread holder = start("holder", Thread.State.WAITING, () -> hold(held));
        start("queuer", Thread.State.BLOCKED, () -> hold(held));
        start("joiner", Thread.State.WAITING, () -> holder.join());
        start("resting", Thread.State.WAITING, () -> Thread.currentThread().join());

        Object bell = new Ledger(), silent = new Ledger();
        start("waiter", Thread.State.WAITING, () -> {
            synchronized (silent) {
                silent.wait();
            }
        });
        start("notified", Thread.State.WAITING, () -> {
            synchronized (bell) {
                bell.wait();
            }
        });
        start("notifier", Thread.State.WAITING, () -> {
            synchronized (bell) {
                bell.notify();
                never.await();
            }
        });

        ReentrantLock lock = new ReentrantLock();
        start("locker", Thread.State.WAITING, () -> {
            lock.lock();
            never.await();
        });
        start("parker", Thread.State.WAITING, () -> lock.lock());
    }

    static void poseWithNativeCode() throws Exception {
        start("called back", Thread.State.TIMED_WAITING, () -> callBack());
        start("frameless", Thread.State.RUNNABLE, () -> {
            arrived = true;
            pauseWithoutFrame();
        });
        Object monitor = new Ledger();
        CountDownLatch both = new CountDownLatch(1);
        Thread first = start("has mutex", Thread.State.WAITING, () -> {
            lockMutex();
            both.await();
            hold(monitor);
        });
        start("wants mutex", Thread.State.RUNNABLE, () -> {
            synchronized (monitor) {
                both.countDown();
                arrived = true;
                lockMutex();
            }
        });
        await(first, Thread.State.BLOCKED);
    }

    public static void main(String[] arguments) throws Exception {
        Pose idle = () -> outer(true);
        start("interpreted", Thread.State.TIMED_WAITING, idle);
        // Each call is seen to sleep once, so that the compilers leave that path in.
        Shape shape = new Shape();
        for (int i = 0; i < 20_000; i++) {
            if (i % 100 == 0)
                Thread.currentThread().interrupt();
            try {
                if (i % 200 < 100)
                    outer(i % 100 == 0);
                else
                    measure(shape, i % 100 == 0);
            } catch (InterruptedException expected) {
                sink++;
            }
        }
        start("compiled", Thread.State.TIMED_WAITING, idle);
        start("deoptimised", Thread.State.TIMED_WAITING, () -> measure(shape, true));
        Class.forName("Poses$Square");
        start("a name of more than fifteen letters: é, 線 and 🧵", Thread.State.TIMED_WAITING,
              () -> größe𝒳());
        poseWithMonitors();
        System.load(arguments[0]);
        poseWithNativeCode();
        System.gc(); // It moves the threads' objects, and may unload code.
        System.out.println("ready");
        System.in.read();
    }
}
