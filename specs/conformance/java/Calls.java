import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.AbstractCollection;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/** The executor's methods behind each step that calls it, or the nearest that the JDK has. */
final class Calls {
    private final World world;
    private final Executor pool;
    private final Map<String, Task> tasks;
    /** The JDK does not tell its two shutdown states apart in public. */
    volatile boolean stopped;

    Calls(World world, Executor pool, Map<String, Task> tasks) {
        this.world = world;
        this.pool = pool;
        this.tasks = tasks;
    }

    Object resultOf(JsonObject step, Task task) {
        try {
            return call(step, task);
        } catch (RejectedExecutionException refused) {
            return pool.isShutdown() ? "shut_down" : "full";
        } catch (IllegalArgumentException refused) {
            return "invalid";
        } catch (InterruptedException interrupt) {
            return "interrupted";
        } catch (Panic | StackOverflowError thrown) {
            return "panicked";
        } catch (Exception unexpected) {
            return unexpected.toString();
        }
    }

    private Object call(JsonObject step, Task task) throws Exception {
        String action = step.get("do").getAsString();
        long ms = step.has("ms") ? step.get("ms").getAsLong() : 0;
        switch (action) {
            case "execute" -> admit(task, () -> pool.execute(task));
            case "submit" -> admit(task, () -> task.handle = pool.submit((Callable<Object>) task));
            case "resize" -> pool.resize(step.get("core").getAsInt(), step.get("max").getAsInt());
            case "set_keep_alive" -> pool.setKeepAliveTime(ms, TimeUnit.MILLISECONDS);
            case "set_core_timeout" -> pool.allowCoreThreadTimeOut(step.get("allow").getAsBoolean());
            case "shutdown", "detach" -> pool.shutdown();
            case "drop_returned" -> task.admission = "dropped";
            case "run_returned" -> {
                task.caller = Thread.currentThread();
                task.admission = "waiting";
                task.entry().run();
            }
            case "sleep" -> world.waitFor(ms, Calls::sleepUntilInterrupted, () -> true);
            default -> {
                return answer(action, step, task, ms);
            }
        }
        return "ok";
    }

    private Object answer(String action, JsonObject step, Task task, long ms) throws Exception {
        return switch (action) {
            case "cancel" -> task.handle.cancel(true);
            case "join" -> {
                world.waitFor(World.NEVER, task::join, () -> !task.handle.isDone());
                yield task.join();
            }
            case "scope", "group" -> invokeAll(step);
            case "prestart" -> pool.prestartAllCoreThreads();
            case "shutdown_now" -> handBack(shutdownNow());
            case "await_termination" -> awaitTermination(ms) ? "ok" : "timed_out";
            case "drop" -> {
                pool.shutdown();
                awaitTermination(World.NEVER);
                yield "ok";
            }
            case "shutdown_within" -> {
                pool.shutdown();
                if (awaitTermination(ms)) yield "ok";
                List<String> taken = shutdownNow();
                boolean terminated = awaitTermination(step.get("then_ms").getAsLong());
                handBack(taken);
                yield terminated ? "interrupted" : "timed_out";
            }
            case "set_queue_capacity", "wait_idle" -> "unsupported";
            default -> throw new UnsupportedOperationException(action);
        };
    }

    private static Object sleepUntilInterrupted() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
        return null;
    }

    private boolean awaitTermination(long ms) throws Exception {
        if (ms == 0) return pool.awaitTermination(0, TimeUnit.SECONDS);
        return world.waitFor(ms, () -> pool.awaitTermination(1, TimeUnit.DAYS), () -> !pool.isTerminated());
    }

    private void admit(Task task, Runnable submission) {
        task.caller = Thread.currentThread();
        String admission = "refused";
        try {
            submission.run();
            admission = "waiting";
        } finally {
            task.admission = admission;
        }
    }

    private List<String> shutdownNow() {
        stopped = true;
        return pool.shutdownNow().stream().map(entry -> {
            var named = tasks.entrySet().stream()
                    .filter(candidate -> candidate.getValue().entry() == entry)
                    .findAny().orElseThrow();
            named.getValue().takenByStop = true;
            return named.getKey();
        }).toList();
    }

    private List<String> handBack(List<String> names) {
        names.forEach(name -> tasks.get(name).admission = "returned");
        return names;
    }

    private String invokeAll(JsonObject step) throws InterruptedException {
        Batch batch = new Batch(step);
        try {
            if (pool.invokeAll(batch).stream().anyMatch(Future::isCancelled)) return "cancelled";
            return batch.given.stream().anyMatch(task -> task.progress.equals("panicked")) ? "panicked" : "ok";
        } catch (RejectedExecutionException refused) {
            batch.given.get(batch.given.size() - 1).admission = "refused";
            throw refused;
        } finally {
            world.endWait();
        }
    }

    /** Makes each task as invokeAll asks for it. Its end is where that call begins to wait. */
    private final class Batch extends AbstractCollection<Task> implements Iterator<Task> {
        private final JsonObject step;
        private final JsonArray names;
        private final List<Task> given = new ArrayList<>();

        Batch(JsonObject step) {
            this.step = step;
            names = step.getAsJsonArray("tasks");
        }

        @Override
        public int size() {
            return names.size();
        }

        @Override
        public Iterator<Task> iterator() {
            return this;
        }

        @Override
        public boolean hasNext() {
            if (given.size() < size()) return true;
            World.Member self = World.current();
            world.beginWait(World.NEVER,
                    () -> !self.disturbed && given.stream().anyMatch(task -> !task.future.isDone()));
            return false;
        }

        @Override
        public Task next() {
            Task task = new Task(world);
            task.caller = Thread.currentThread();
            task.admission = "waiting";
            task.takeBody(step);
            tasks.put(names.get(given.size()).getAsString(), task);
            given.add(task);
            return task;
        }
    }
}
