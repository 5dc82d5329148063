import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** The threads and the clock of one run. It knows why each thread waits, and so when all rest. */
final class World {
    static final long NEVER = Long.MAX_VALUE;

    /** Only turns a livelock into a failure: no result depends on it. */
    private static final long PATIENCE = TimeUnit.SECONDS.toNanos(60);

    private final List<Member> alive = new ArrayList<>();
    private long nowMs;

    /** A worker or a caller. Its fields are guarded by the world's monitor. */
    final class Member extends Thread {
        /** Null while the thread runs; otherwise, whether its wait is still unanswered. */
        private BooleanSupplier unanswered;
        private long deadlineMs = NEVER;
        /** Outlives the interrupt flag, which a waking thread clears before it reports back. */
        boolean disturbed;
        boolean timedOut;

        Member(Runnable body) {
            super(body);
            setDaemon(true);
            // Cases make tasks and hooks throw; anything else is worth seeing.
            setUncaughtExceptionHandler((thread, error) -> {
                if (!(error instanceof Panic)) error.printStackTrace();
            });
        }

        @Override
        public void start() {
            change(() -> alive.add(this));
            super.start();
        }

        @Override
        public void run() {
            try {
                super.run();
            } finally {
                change(() -> alive.remove(this));
            }
        }

        @Override
        public void interrupt() {
            change(() -> {
                disturbed = true;
                super.interrupt();
            });
        }
    }

    static Member current() {
        return (Member) Thread.currentThread();
    }

    synchronized void change(Runnable change) {
        change.run();
        notifyAll();
    }

    /** Counts the current thread as resting for as long as `unanswered` holds. */
    void beginWait(long timeoutMs, BooleanSupplier unanswered) {
        Member self = current();
        change(() -> {
            self.unanswered = unanswered;
            self.deadlineMs = timeoutMs == NEVER ? NEVER : nowMs + timeoutMs;
            self.disturbed = self.isInterrupted();
            self.timedOut = false;
        });
    }

    synchronized void endWait() {
        current().unanswered = null;
    }

    /** Makes a call that blocks while `unanswered` holds. False if `timeoutMs` ran out first. */
    boolean waitFor(long timeoutMs, Callable<?> call, BooleanSupplier unanswered) throws Exception {
        Member self = current();
        beginWait(timeoutMs, () -> unanswered.getAsBoolean() && !self.disturbed);
        try {
            call.call();
            return true;
        } catch (InterruptedException interrupt) {
            if (self.timedOut) return false;
            throw interrupt;
        } finally {
            endWait();
        }
    }

    synchronized void awaitRest() throws InterruptedException {
        long start = System.nanoTime();
        while (!alive.stream().allMatch(World::rests)) {
            if (System.nanoTime() - start > PATIENCE) {
                throw new IllegalStateException("the pool does not come to rest");
            }
            // Nothing announces the moment when a thread parks inside the JDK, so look again.
            wait(1);
        }
    }

    private static boolean rests(Member thread) {
        return thread.unanswered != null
                && thread.unanswered.getAsBoolean()
                && EnumSet.of(Thread.State.WAITING, Thread.State.TIMED_WAITING).contains(thread.getState());
    }

    /** Ends each timed wait that falls due, earliest first, and lets the pool rest after each. */
    synchronized void advance(long ms) throws InterruptedException {
        long end = nowMs + ms;
        while (true) {
            Member due = alive.stream()
                    .filter(thread -> thread.deadlineMs <= end)
                    .min(Comparator.comparingLong(thread -> thread.deadlineMs))
                    .orElse(null);
            if (due == null) break;
            nowMs = due.deadlineMs;
            due.timedOut = true;
            due.interrupt();
            awaitRest();
        }
        nowMs = end;
    }

    synchronized int threadsAlive() {
        return alive.size();
    }
}
