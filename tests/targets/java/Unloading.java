import java.io.InputStream;
import java.nio.charset.StandardCharsets;

// Loads, runs and unloads copies of one class, which so come to lie at the same addresses. A copy's
// name ends in the letter of the method that calls it.
public class Unloading extends ClassLoader {
    public static class CopyX implements Runnable {
        static volatile long sink;

        static void work() {
            for (int i = 0; i < 100; i++)
                sink++;
        }

        public void run() {
            for (long end = System.nanoTime() + 4_000_000; System.nanoTime() < end;)
                work();
        }
    }

    static void callA(Runnable copy) { copy.run(); }
    static void callB(Runnable copy) { copy.run(); }
    static void callC(Runnable copy) { copy.run(); }

    static void runCopy(String original, char letter) throws Exception {
        byte[] code = original.replace("CopyX", "Copy" + letter).getBytes(StandardCharsets.ISO_8859_1);
        Runnable copy = (Runnable) new Unloading().defineClass(null, code, 0, code.length)
                            .getConstructor().newInstance();
        switch (letter) {
        case 'A' -> callA(copy);
        case 'B' -> callB(copy);
        default -> callC(copy);
        }
    }

    static String readCopy() throws Exception {
        InputStream file = Unloading.class.getResourceAsStream("Unloading$CopyX.class");
        return new String(file.readAllBytes(), StandardCharsets.ISO_8859_1);
    }

    public static void main(String[] arguments) throws Exception {
        String original = readCopy();
        for (int i = 0;; i++) {
            runCopy(original, (char) ('A' + i % 3));
            if (i % 4 == 0)
                System.gc();
            if (i == 12)
                System.out.println("ready");
        }
    }
}
