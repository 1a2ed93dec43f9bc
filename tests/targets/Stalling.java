// As stalling.c, for one wait for a monitor. HotSpot sleeps through it in several parts.

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

public class Stalling {
	static final Object table = new Object();
	static final Semaphore taken = new Semaphore(0);

	static long now() {
		return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
	}

	static void hold(Thread waiter) {
		synchronized (table) {
			taken.release();
			while (waiter.getState() != Thread.State.BLOCKED)
				Thread.yield();
			LockSupport.parkNanos(700_000_000);
		}
	}

	public static void main(String[] arguments) throws Exception {
		now();
		Thread self = Thread.currentThread();
		new Thread(() -> hold(self), "holder").start();
		taken.acquire();
		long began = now();
		long length;
		// One line, since HotSpot's interpreter is at the next bytecode while it waits.
		synchronized (table) { length = now() - began; } // The wait for the monitor.
		Files.writeString(Path.of("truth"), "monitor " + began + " " + length + "\n");
		System.exit(0); // On a return, this thread would be renamed DestroyJavaVM.
	}
}
