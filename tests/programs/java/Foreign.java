import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;

/** Has the C library's qsort() call a slow comparison. */
public class Foreign {
    static int compare(MemorySegment a, MemorySegment b) {
        for (long end = System.nanoTime() + 10_000; System.nanoTime() < end;)
            continue;
        return 0;
    }

    public static void main(String[] arguments) throws Throwable {
        var linker = Linker.nativeLinker();
        var pointer = ValueLayout.ADDRESS;
        var size = ValueLayout.JAVA_LONG;
        var qsort = linker.downcallHandle(linker.defaultLookup().find("qsort").get(),
                                          FunctionDescriptor.ofVoid(pointer, size, size, pointer));
        var type = FunctionDescriptor.of(ValueLayout.JAVA_INT, pointer, pointer);
        var method = MethodHandles.lookup().findStatic(Foreign.class, "compare", type.toMethodType());
        qsort.invokeExact(Arena.global().allocate(6000), 6000L, 1L,
                          linker.upcallStub(method, type, Arena.global()));
    }
}
