package com.shop;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;

/**
 * Holds still at one place after another, each in a thread of that name, and prints the thread's
 * stack as the JVM sees it. Each place is first visited often enough to be compiled.
 */
public class Places {
    interface Place {
        void visit() throws Throwable;
    }

    static volatile boolean holding, arrived;
    static volatile int turns;

    static void hold() { for (arrived = holding; holding || ++turns % 4 != 0;) continue; }

    static int recurse(int depth) {
        if (depth == 0)
            hold();
        return depth == 0 ? 0
                          : recurse(depth - 1) + 1;
    }

    static class Cart {
        Cart() {
            total(1);
        }

        synchronized void total(int items) {
            total((long) items);
        }

        void total(long items) {
            List.of(items).forEach(item -> größe());
        }

        void größe() {
            try {
                throw FAILURE;
            } catch (IllegalStateException caught) {
                hold();
            }
        }
    }

    static final IllegalStateException FAILURE = new IllegalStateException();
    static final MethodHandle HANDLE;

    static {
        try {
            HANDLE = MethodHandles.lookup().findStatic(Places.class, "recurse",
                                                       MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static native void throughC();

    static void calledBack() {
        hold();
    }

    /** Compiled code supposes that it has no subclass, until one is loaded under its feet. */
    static class Base {
        void run() {
            hold();
        }
    }

    static class Late extends Base {
        @Override
        void run() {}
    }

    static Base base = new Base();

    static void supposing() {
        base.run();
    }

    static void show(String name, Place place) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                for (int i = 0; !arrived; i++) {
                    holding = i == 12000;
                    visit(place);
                }
            } catch (Throwable error) {
                throw new AssertionError(error);
            }
        }, name);
        thread.start();
        while (!arrived)
            Thread.sleep(5);
        if (name.equals("deoptimized"))
            Class.forName("com.shop.Places$Late");
        Thread.sleep(120);
        for (StackTraceElement frame : thread.getStackTrace())
            System.out.println(String.join(" ", name, frame.getClassName() + "." + frame.getMethodName(),
                                           frame.getFileName(), "" + frame.getLineNumber()));
        holding = false;
        thread.join();
        arrived = false;
    }

    static void visit(Place place) throws Throwable {
        place.visit();
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        show("recursion", () -> recurse(12));
        show("library", Cart::new);
        show("handle", () -> { int depth = (int) HANDLE.invokeExact(1); });
        show("jni", () -> throughC());
        show("deoptimized", () -> supposing());
        Thread.sleep(200); // for a recorder that lags
    }
}
