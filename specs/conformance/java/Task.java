import com.google.gson.JsonObject;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;

/** A task that, once started, does what the steps order until one of them ends it. */
final class Task implements Runnable, Callable<Object> {
    private final World world;
    private final Queue<Runnable> orders = new ConcurrentLinkedQueue<>();
    private final Semaphore bell = new Semaphore(0);

    /** The thread that handed the task over or runs it by hand. */
    volatile Thread caller;
    /** What became of the submission: blocked, waiting, refused or returned. */
    volatile String admission = "blocked";
    /** How far the body got; null until it starts. */
    volatile String progress;
    volatile boolean sawInterrupt;
    volatile boolean takenByStop;
    /** Whether it has started and waits for an order. */
    volatile boolean held;
    /** What submit() gave, or null. */
    volatile Future<?> handle;
    /** The future that the executor made for it, if any: for submit() or for invokeAll(). */
    volatile Future<?> future;

    Task(World world) {
        this.world = world;
    }

    /** The object that stands for this task in the executor's queue. */
    Runnable entry() {
        return future == null ? this : (Runnable) future;
    }

    void order(Runnable order) {
        orders.add(order);
        bell.release();
    }

    void release() {
        order(() -> progress = "finished");
    }

    void panic() {
        order(() -> {
            progress = "panicked";
            throw new Panic();
        });
    }

    /** Has it end by itself, if the step gives it a `body`. */
    void takeBody(JsonObject step) {
        if (!step.has("body")) return;
        lookForInterrupt();
        if (step.get("body").getAsString().equals("panic")) panic();
        else release();
    }

    void lookForInterrupt() {
        order(() -> sawInterrupt |= Thread.currentThread().isInterrupted());
    }

    @Override
    public void run() {
        progress = Thread.currentThread() == caller ? "running_on_caller" : "running";
        while (!progress.equals("finished")) {
            held = true;
            world.beginWait(World.NEVER, orders::isEmpty);
            bell.acquireUninterruptibly();
            world.endWait();
            held = false;
            orders.remove().run();
        }
    }

    @Override
    public Object call() {
        run();
        return null;
    }

    /** Waits for the handle and names its outcome. */
    String join() throws InterruptedException {
        try {
            handle.get();
            return "value";
        } catch (CancellationException cancelled) {
            return "cancelled";
        } catch (ExecutionException panicked) {
            return "panicked";
        }
    }
}
