import java.util.concurrent.CountDownLatch;

// 400 threads wait for a monitor that the newest thread holds.
public class Crowd {
    static final Object door = new Object();
    static final CountDownLatch held = new CountDownLatch(1);
    static final Thread[] waiters = new Thread[400];
    static int passed;

    static void enter() {
        try {
            held.await();
        } catch (InterruptedException exception) {
            throw new RuntimeException(exception);
        }
        synchronized (door) {
            passed++;
        }
    }

    static void hold() {
        synchronized (door) {
            held.countDown();
            try {
                for (Thread waiter : waiters) {
                    while (waiter.getState() != Thread.State.BLOCKED)
                        Thread.sleep(1);
                }
                System.out.println("ready");
                System.in.read();
            } catch (Exception exception) {
                throw new RuntimeException(exception);
            }
        }
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < waiters.length; i++) {
            waiters[i] = new Thread(Crowd::enter, "waiter");
            waiters[i].start();
        }
        new Thread(Crowd::hold, "holder").start();
    }
}
