import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;

/** The rows of ../timers.rs for the JDK's scheduler: `java benches/jdk/Timers.java`. */
final class Timers {
    // The JVM gives its CPU time in steps of 10 ms, so these batches are larger.
    private static final int BATCH = 500_000;
    private static final int ROUNDS = 5;
    private static final int SAMPLES = 500;
    private static final AtomicLong RUNS = new AtomicLong();

    private final ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(1);

    public static void main(String[] arguments) throws Exception {
        for (int pending : new int[] {1_000, 1_000_000}) new Timers().measure(pending);
    }

    private long latenessMicros() throws Exception {
        long due = System.nanoTime() + 1_000_000;
        return (pool.schedule(System::nanoTime, 1, TimeUnit.MILLISECONDS).get() - due) / 1000;
    }

    private long cpuNanos(Runnable call) throws Exception {
        var system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        long[] rounds = new long[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            long began = system.getProcessCpuTime();
            for (int i = 0; i < BATCH; i++) call.run();
            latenessMicros();
            rounds[round] = (system.getProcessCpuTime() - began) / BATCH;
        }
        Arrays.sort(rounds);
        return rounds[ROUNDS / 2];
    }

    private static long heap() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    /** Too coarse for a few timers, for which it gives a dash. */
    private static String bytesKept(int calls, IntConsumer call) {
        long before = heap();
        for (int i = 0; i < calls; i++) call.accept(i);
        return calls < BATCH ? "–" : Long.toString(Math.max(0, heap() - before) / calls);
    }

    private void measure(int pending) throws Exception {
        pool.setRemoveOnCancelPolicy(true);
        String bytes = bytesKept(pending, n -> pool.schedule(() -> RUNS.addAndGet(n), 1, TimeUnit.HOURS));
        long run = cpuNanos(() -> pool.schedule(RUNS::incrementAndGet, 1, TimeUnit.MILLISECONDS));
        long[] late = new long[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) late[i] = latenessMicros();
        Arrays.sort(late);
        Runnable cancel = () -> pool.schedule(() -> {}, 1, TimeUnit.HOURS).cancel(false);
        System.out.printf("| JDK | %d | %d | %s | %d | %s | %d | %d |%n", pending, cpuNanos(cancel),
                bytesKept(pending, n -> cancel.run()), run, bytes, late[SAMPLES / 2], late[SAMPLES * 99 / 100]);
        pool.shutdownNow();
    }
}
