package net.shop;

import java.util.concurrent.locks.ReentrantLock;

/** An event loop with three handlers, and a thread that waits for a lock, for a few minutes. */
public class Server {
    static long state = 1;

    static void work(int amount) {
        long x = state;
        for (long i = 0; i < amount; i++)
            x = x * x + i;
        state = x;
    }

    static class Search implements Runnable {
        public void run() { work(1_500_000); }
    }

    static class Checkout implements Runnable {
        public void run() { work(1_000_000); }
    }

    static class Login implements Runnable {
        public void run() { work(500_000); }
    }

    static void serve(Runnable[] handlers) {
        for (int request = 0; request < 200_000; request++)
            handlers[request % handlers.length].run();
    }

    static final ReentrantLock STOCK = new ReentrantLock();

    static void reserve() {
        STOCK.lock();
    }

    public static void main(String[] arguments) throws Exception {
        STOCK.lock();
        Thread waiter = new Thread(Server::reserve, "waiter");
        waiter.setDaemon(true);
        waiter.start();
        while (!STOCK.hasQueuedThreads())
            Thread.sleep(1);
        System.out.println("ready");
        serve(new Runnable[] {new Search(), new Checkout(), new Login()});
    }
}
