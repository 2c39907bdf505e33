import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * Loads a class, runs it until it is compiled and unloads it, without pause. All are of one shape,
 * so each takes the addresses of an earlier one. Only viaN calls a class named MadeN. After so
 * many seconds, it stays until its input ends.
 */
public class Churn {
    public static int round;

    static class Loader extends ClassLoader {
        Runnable make(String template, int number) throws Exception {
            byte[] bytes = template.replace("MadeX", "Made" + number).getBytes(StandardCharsets.ISO_8859_1);
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    public static class MadeX implements Runnable {
        long state;

        void step() {
            for (int i = 0; i < 50; i++)
                state = state * state + i;
        }

        /** A few outlast a recorder's delay. */
        public void run() {
            long nanoseconds = Churn.round % 20 == 0 ? 70_000_000 : 6_000_000;
            for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end;)
                step();
        }
    }

    static void via0(Runnable made) { made.run(); }

    static void via1(Runnable made) { made.run(); }

    static void via2(Runnable made) { made.run(); }

    public static void main(String[] arguments) throws Exception {
        InputStream file = Churn.class.getResourceAsStream("Churn$MadeX.class");
        String template = new String(file.readAllBytes(), StandardCharsets.ISO_8859_1);
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (; System.nanoTime() < end; round++) {
            if (round % 3 == 0)
                via0(new Loader().make(template, 0));
            else if (round % 3 == 1)
                via1(new Loader().make(template, 1));
            else
                via2(new Loader().make(template, 2));
            System.gc();
        }
        System.in.read();
    }
}
