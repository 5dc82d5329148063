import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The JDK's executor, set up from a case's `pool`. What is overridden only watches. */
final class Executor extends ThreadPoolExecutor {
    final AtomicInteger spawned = new AtomicInteger();
    final AtomicInteger panicked = new AtomicInteger();
    final AtomicInteger beforeHooks = new AtomicInteger();
    final AtomicInteger afterHooks = new AtomicInteger();
    final AtomicInteger terminatedHooks = new AtomicInteger();
    volatile boolean refuseThreads;
    private final String panickingHook;

    Executor(World world, JsonObject pool) {
        super(pool.get("core").getAsInt(), pool.get("max").getAsInt(),
                Long.parseLong(setting(pool, "keep_alive_ms", "60000")), TimeUnit.MILLISECONDS,
                new WatchedQueue(world, queue(pool.get("queue_capacity"))));
        panickingHook = setting(pool, "panicking_hook", "none");
        allowCoreThreadTimeOut(Boolean.parseBoolean(setting(pool, "core_timeout", "false")));
        setThreadFactory(body -> {
            if (refuseThreads) return null;
            spawned.incrementAndGet();
            return world.new Member(body);
        });
        // The JDK has no `growth`, priorities or wait for room, and keeps its defaults there.
        setRejectedExecutionHandler(switch (setting(pool, "when_full", "reject")) {
            case "caller_runs" -> new CallerRunsPolicy();
            case "discard" -> new DiscardPolicy();
            case "discard_oldest" -> new DiscardOldestPolicy();
            default -> new AbortPolicy();
        });
    }

    private static String setting(JsonObject pool, String name, String unset) {
        return pool.has(name) ? pool.get(name).getAsString() : unset;
    }

    private static BlockingQueue<Runnable> queue(JsonElement capacity) {
        if (capacity == null) return new LinkedBlockingQueue<>();
        int slots = capacity.getAsInt();
        return slots == 0 ? new SynchronousQueue<>() : new LinkedBlockingQueue<>(slots);
    }

    /** Both sizes at once, in the order that keeps core at or below max. */
    void resize(int core, int max) {
        // The constructor gives the JDK's verdict on the pair before anything has changed.
        new ThreadPoolExecutor(core, max, 1, TimeUnit.SECONDS, new SynchronousQueue<>());
        if (max < getCorePoolSize()) setCorePoolSize(core);
        setMaximumPoolSize(max);
        setCorePoolSize(core);
    }

    private void hook(String name, AtomicInteger calls) {
        calls.incrementAndGet();
        if (name.equals(panickingHook)) throw new Panic();
    }

    @Override
    protected <T> RunnableFuture<T> newTaskFor(Callable<T> body) {
        RunnableFuture<T> future = super.newTaskFor(body);
        ((Task) body).future = future;
        return future;
    }

    @Override
    protected void beforeExecute(Thread worker, Runnable task) {
        hook("before", beforeHooks);
    }

    @Override
    protected void afterExecute(Runnable task, Throwable thrown) {
        if (thrown != null) panicked.incrementAndGet();
        hook("after", afterHooks);
    }

    @Override
    protected void terminated() {
        hook("terminated", terminatedHooks);
    }
}
