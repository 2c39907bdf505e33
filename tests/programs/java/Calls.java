import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/**
 * Does little but call and return, so that most samples meet a prologue, an epilogue, an adapter or
 * a stub. A method's name is its caller's and one more letter. It runs for so many seconds of its
 * thread's CPU time.
 */
public class Calls {
    interface Shape {
        int aba(int x);
    }

    static class Circle implements Shape {
        public int aba(int x) { return x + 1; }
    }

    static class Square implements Shape {
        public int aba(int x) { return abaa(x, 2, 3, 4, 5, 6, 7, 8L, 9.0); }
    }

    static class Star implements Shape {
        public synchronized int aba(int x) { return x + 3; }
    }

    static final Shape[] SHAPES = {new Circle(), new Square(), new Star()};
    static final RuntimeException FAILURE = new RuntimeException();
    static final Object[] OBJECTS = new Object[64];
    static final byte[] BYTES = new byte[512];
    static int sum;

    static int abaa(int a, int b, int c, int d, int e, int f, int g, long h, double i) {
        return a + g + (int) h;
    }

    static int aaa(int x) { return x ^ 5; }

    static int aa(int x) { return aaa(x) + aaa(x + 1); }

    static int ab(int x) { return SHAPES[x % 3].aba(x); }

    static int aca(int x) {
        if (x % 64 == 0)
            throw FAILURE;
        return x;
    }

    static int ac(int x) { return aca(x) + 1; }

    static int ad(int x) {
        System.arraycopy(BYTES, 0, BYTES, 256, x & 255);
        OBJECTS[x & 63] = new int[x & 7];
        return (int) Math.log(x) + (Thread.holdsLock(BYTES) ? 1 : 0);
    }

    static int a(int x) {
        try {
            return aa(x) + ab(x) + ac(x) + (x % 8 == 0 ? ad(x) : 0);
        } catch (RuntimeException caught) {
            return 0;
        }
    }

    public static void main(String[] arguments) {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        while (clock.getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 1000; i++)
                sum += a(i);
    }
}
