import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongFunction;

/** One sample of each workload: the twin of workloads.rs. */
record Workloads(ExecutorService pool, int workers) {
    /** The numbers are the request's: the count of tasks, then the shape's own. */
    double[] sample(String shape, int[] numbers) throws Exception {
        int tasks = numbers[0];
        var tally = new Tally();
        long start = System.nanoTime();
        switch (shape) {
            case "flood" -> {
                int steps = numbers[2];
                start = flood(tasks, numbers[1], steps == 0 ? Workloads::tiny : id -> busy(id, steps));
            }
            case "large-closures" -> start = flood(tasks, 1, Workloads::large);
            case "tree" -> branch(0, tasks);
            case "round-trip" -> roundTrips(tasks);
            case "handles" -> handles(tasks);
            case "bursts" -> bursts(tasks, numbers[1], numbers[2], numbers[3] * 1000L, tally);
            case "paced" -> {
                return latencies(tasks, numbers[1] * 1000L, tally);
            }
            case "backlog" -> {
                return new double[] {longestSubmission(tasks, tally)};
            }
            default -> throw new IllegalArgumentException("no such shape: " + shape);
        }
        tally.waitFor(tasks);
        return new double[] {(double) (System.nanoTime() - start) / tasks};
    }

    private static Runnable tiny(long id) {
        return () -> Tally.record(id);
    }

    /** Captures thirteen words in one object, as the Rust closure does. */
    private static Runnable large(long id) {
        long a = id, b = id, c = id, d = id, e = id, f = id, g = id, h = id, i = id, j = id, k = id, l = id;
        return () -> Tally.record(id & a & b & c & d & e & f & g & h & i & j & k & l);
    }

    private static Runnable busy(long id, int steps) {
        return () -> {
            Tally.spin(steps);
            Tally.record(id);
        };
    }

    private static Callable<Long> echo(long id) {
        return () -> {
            Tally.record(id);
            return id;
        };
    }

    private static void join(long id, Future<Long> handle) throws Exception {
        if (handle.get() != id) {
            throw new AssertionError("a handle gave another task's value");
        }
    }

    /** Submits a task for each id, and leaves the cores to the workers until the last one has run. */
    private void submitAndWait(long first, long end, long yieldNanos, LongFunction<Runnable> task) {
        if (first == end) {
            return;
        }
        for (long id = first; id < end - 1; id++) {
            pool.execute(task.apply(id));
        }
        var last = task.apply(end - 1);
        var done = new Semaphore(0);
        pool.execute(() -> {
            last.run();
            done.release();
        });
        long since = System.nanoTime();
        while (done.availablePermits() == 0 && System.nanoTime() - since < yieldNanos) {
            Thread.yield();
        }
        done.acquireUninterruptibly();
    }

    /** Returns when the first submitter began. */
    private long flood(long tasks, int submitters, LongFunction<Runnable> task) throws InterruptedException {
        var ready = new Phaser(submitters);
        var start = new AtomicReference<Long>();
        var threads = new Thread[submitters];
        Arrays.setAll(threads, n -> new Thread(() -> {
            ready.arriveAndAwaitAdvance();
            start.compareAndSet(null, System.nanoTime());
            submitAndWait(tasks * n / submitters, tasks * (n + 1) / submitters, 0, task);
        }));
        Arrays.stream(threads).forEach(Thread::start);
        for (var thread : threads) {
            thread.join();
        }
        return start.get();
    }

    private void branch(long id, long tasks) {
        if (id < tasks) {
            pool.execute(() -> {
                branch(2 * id + 1, tasks);
                branch(2 * id + 2, tasks);
                Tally.record(id);
            });
        }
    }

    private void roundTrips(int tasks) throws Exception {
        for (int id = 0; id < tasks; id++) {
            join(id, pool.submit(echo(id)));
        }
    }

    private void handles(int tasks) throws Exception {
        var handles = new ArrayList<Future<Long>>(tasks);
        for (int id = 0; id < tasks; id++) {
            handles.add(pool.submit(echo(id)));
        }
        for (int id = 0; id < tasks; id++) {
            join(id, handles.get(id));
        }
    }

    private void bursts(long tasks, int size, int steps, long yieldNanos, Tally tally) {
        for (long first = 0; first < tasks; first += size) {
            long end = Math.min(tasks, first + size);
            submitAndWait(first, end, yieldNanos, id -> busy(id, steps));
            tally.waitFor(end);
        }
    }

    private double[] latencies(int tasks, long pauseNanos, Tally tally) {
        long[] waits = new long[tasks];
        for (int n = 0; n < tasks; n++) {
            int id = n;
            long submitted = System.nanoTime();
            pool.execute(() -> {
                waits[id] = System.nanoTime() - submitted;
                Tally.record(id);
            });
            LockSupport.parkNanos(pauseNanos);
        }
        tally.waitFor(tasks);
        Arrays.sort(waits);
        return Arrays.stream(new int[] {50, 99, 100}).mapToDouble(p -> waits[(tasks * p - 1) / 100]).toArray();
    }

    private long longestSubmission(int tasks, Tally tally) {
        var release = new Semaphore(0);
        for (int n = 0; n < workers; n++) {
            pool.execute(release::acquireUninterruptibly);
        }
        long longest = 0;
        for (int id = 0; id < tasks; id++) {
            long start = System.nanoTime();
            pool.execute(tiny(id));
            longest = Math.max(longest, System.nanoTime() - start);
        }
        release.release(workers);
        tally.waitFor(tasks);
        return longest;
    }
}
