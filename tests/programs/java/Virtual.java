/** Spins in a virtual thread that yields now and then. It also compiles for releases without them. */
public class Virtual {
    static void spin() {
        for (long end = System.nanoTime() + 200_000; System.nanoTime() < end;)
            continue;
    }

    static void task() {
        for (int i = 0; i < 2000; i++) {
            spin();
            Thread.yield();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Runnable task = Virtual::task;
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }
}
