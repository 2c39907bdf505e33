/** Spends a half, three tenths and a fifth of its work in three methods, for so many rounds. */
public class Shares {
    static long state = 1;

    static void half() {
        long x = state;
        for (long i = 0; i < 50_000; i++)
            x = x * x + i;
        state = x;
    }

    static void threeTenths() {
        long x = state;
        for (long i = 0; i < 30_000; i++)
            x = x * x + i;
        state = x;
    }

    static void fifth() {
        long x = state;
        for (long i = 0; i < 20_000; i++)
            x = x * x + i;
        state = x;
    }

    static void round() {
        half();
        threeTenths();
        fifth();
    }

    public static void main(String[] arguments) {
        for (int left = Integer.parseInt(arguments[0]); left > 0; left--)
            round();
    }
}
