import java.nio.file.Path;
import jdk.jfr.*;

/** Writes events with the names and fields of async-profiler's and Datadog's, and one first allocation sample. */
public class Events {
    @Name("profiler.Malloc") static class Malloc extends Event { long address = 64, size = 700; }
    @Name("profiler.LiveObject") static class Live extends Event { long allocationSize = 4096; }
    @Name("profiler.NativeLock") static class Lock extends Event { long address = 64; }
    @Name("datadog.ExecutionSample") static class Cpu extends Event { long weight = 3; }
    @Name("datadog.ObjectSample") static class Allocation extends Event { long size = 24; float weight = 10.5f; }

    static volatile Object kept;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 4000; i++) kept = new byte[100_000];
        var recording = new Recording();
        if (args[0].equals("first-weight")) recording.enable("jdk.ObjectAllocationSample");
        recording.start();
        if (args[0].equals("first-weight")) {
            for (int i = 0; i < 200; i++) kept = new byte[100_000];
        } else {
            for (var event : new Event[] {new Malloc(), new Malloc(), new Live(), new Cpu(), new Allocation()}) event.commit();
            var lock = new Lock();
            lock.begin();
            Thread.sleep(5);
            lock.commit();
        }
        recording.stop();
        recording.dump(Path.of(args[0] + ".jfr"));
    }
}
