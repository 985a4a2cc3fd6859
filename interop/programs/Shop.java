// The lines that end in "added" are only in the second build.
public class Shop {
    // A remark that moves all code below it. // added
    // added
    static <T extends Number> void total(T ms) {
        long end = System.nanoTime() + 1000000 * ms.longValue();
        for (int i = 0; i % 20000 != 0 || System.nanoTime() < end; i++);
    }

    static void apply(long ms, java.util.function.LongConsumer step) { step.accept(System.nanoTime() + 1000000 * ms); }

    static void run(long scale) {
        apply(20, end -> { for (int i = 0; i % 20000 != 0 || System.nanoTime() < end; i++); }); // added
        apply(150, end -> { for (int i = 0; i % 20000 != 0 || System.nanoTime() < end; i++); });
        apply(500 * scale, end -> { for (int i = 0; i % 20000 != 0 || System.nanoTime() < end; i++); });
        total(400);
        total(500L);
        total(4.0); // added
    }

    public static void main(String[] arguments) throws Exception {
        try (var recording = new jdk.jfr.Recording()) {
            recording.enable("jdk.ExecutionSample").withPeriod(java.time.Duration.ofMillis(2));
            recording.start();
            run(Long.parseLong(arguments[0]));
            recording.stop();
            recording.dump(java.nio.file.Path.of(arguments[1]));
        }
    }
}
