import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** What a task does, and how a sample knows that all have run: the twin of tally.rs and work.rs. */
final class Tally {
    private static final long YIELD_FOR_NANOS = 50_000;
    private static final long NAP_NANOS = 200_000;

    // A thread's words lie in the middle of an array, 128 bytes from anything else.
    private static final int PADDING = 16;
    private static final int TASKS = PADDING;
    private static final int ID_SUM = PADDING + 1;
    private static final int WORK_STATE = PADDING + 2;

    private static final List<AtomicLongArray> COUNTERS = new CopyOnWriteArrayList<>();
    private static final ThreadLocal<AtomicLongArray> OWN = ThreadLocal.withInitial(() -> {
        var counter = new AtomicLongArray(WORK_STATE + 1 + PADDING);
        counter.set(WORK_STATE, 1);
        COUNTERS.add(counter);
        return counter;
    });

    private final long tasksBefore = total(TASKS);
    private final long idSumBefore = total(ID_SUM);

    /** Runs so many steps of a xorshift generator. */
    static void spin(int steps) {
        var own = OWN.get();
        long x = own.getPlain(WORK_STATE);
        for (int step = 0; step < steps; step++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        own.setPlain(WORK_STATE, x);
    }

    /** Notes that the task with this number has run. */
    static void record(long id) {
        var own = OWN.get();
        own.setPlain(ID_SUM, own.getPlain(ID_SUM) + id);
        own.setRelease(TASKS, own.getPlain(TASKS) + 1);
    }

    private static long total(int field) {
        long total = 0;
        for (var counter : COUNTERS) {
            total += counter.getAcquire(field);
        }
        return total;
    }

    private long ran() {
        return total(TASKS) - tasksBefore;
    }

    /** Waits until so many tasks have run, and throws unless their numbers add up. */
    void waitFor(long tasks) {
        long since = System.nanoTime();
        while (ran() < tasks) {
            if (System.nanoTime() - since < YIELD_FOR_NANOS) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(NAP_NANOS);
            }
        }
        if (ran() != tasks || total(ID_SUM) - idSumBefore != tasks * (tasks - 1) / 2) {
            throw new AssertionError("some task did not run exactly once");
        }
    }
}
