import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Takes the steps of one case on the JDK's executor, and says what is seen after each. */
final class Run {
    private static final Gson GSON = new Gson();

    private final World world = new World();
    private final Map<String, Task> tasks = new TreeMap<>();
    final Executor pool;
    /** The JDK does not tell its two shutdown states apart in public. */
    private volatile boolean stopped;

    Run(JsonObject settings) {
        pool = new Executor(world, settings);
    }

    JsonObject step(JsonObject step) throws InterruptedException {
        String action = step.get("do").getAsString();
        if (action.equals("execute") || action.equals("submit")) {
            tasks.put(step.get("task").getAsString(), new Task(world));
        }
        Task task = step.has("task") ? tasks.get(step.get("task").getAsString()) : null;
        AtomicReference<Object> result = new AtomicReference<>("ok");
        switch (action) {
            case "advance" -> world.advance(step.get("ms").getAsLong());
            case "refuse_threads" -> pool.refuseThreads = true;
            case "allow_threads" -> pool.refuseThreads = false;
            case "release" -> tell(task, Task::release, result);
            case "panic" -> tell(task, Task::panic, result);
            default -> {
                result.set("blocked");
                Runnable call = () -> result.set(resultOf(() -> call(action, step, task)));
                if (step.has("by")) {
                    tell(tasks.get(step.get("by").getAsString()), by -> by.order(call), result);
                } else {
                    world.new Member(call).start();
                }
            }
        }
        world.awaitRest();
        tellAllHeld(Task::lookForInterrupt);
        return observe(result.get());
    }

    private static void tell(Task task, Consumer<Task> order, AtomicReference<Object> result) {
        if (task.held) order.accept(task);
        else result.set("not_held");
    }

    private boolean tellAllHeld(Consumer<Task> order) throws InterruptedException {
        List<Task> held = tasks.values().stream().filter(task -> task.held).toList();
        held.forEach(order);
        world.awaitRest();
        return !held.isEmpty();
    }

    private static Object resultOf(Callable<Object> call) {
        try {
            return call.call();
        } catch (IllegalArgumentException refused) {
            return "invalid";
        } catch (Panic | StackOverflowError | InterruptedException thrown) {
            return "panicked";
        } catch (Exception unexpected) {
            return unexpected.toString();
        }
    }

    private Object call(String action, JsonObject step, Task task) throws Exception {
        switch (action) {
            case "execute": return admit(task, () -> pool.execute(task));
            case "submit": return admit(task, () -> task.handle = pool.submit(task));
            case "cancel": return task.handle.cancel(true);
            case "join":
                World.Member self = World.current();
                return world.waitIn(task::join, () -> !task.handle.isDone() && !self.disturbed);
            case "prestart": return pool.prestartAllCoreThreads();
            case "shutdown_now": return shutdownNow();
            case "await_termination":
                return pool.awaitTermination(0, TimeUnit.SECONDS) ? "ok" : "timed_out";
            case "set_queue_capacity": return "unsupported";
            case "resize":
                pool.resize(step.get("core").getAsInt(), step.get("max").getAsInt());
                return "ok";
            case "set_keep_alive":
                pool.setKeepAliveTime(step.get("ms").getAsLong(), TimeUnit.MILLISECONDS);
                return "ok";
            case "set_core_timeout":
                pool.allowCoreThreadTimeOut(step.get("allow").getAsBoolean());
                return "ok";
            case "shutdown":
                pool.shutdown();
                return "ok";
            case "run_returned":
                task.caller = Thread.currentThread();
                task.entry().run();
                return "ok";
            case "drop_returned":
                task.admission = "dropped";
                return "ok";
            default: throw new UnsupportedOperationException(action);
        }
    }

    private String admit(Task task, Runnable submission) {
        task.caller = Thread.currentThread();
        String admission = "refused";
        try {
            submission.run();
            admission = "waiting";
            return "ok";
        } catch (RejectedExecutionException refused) {
            return pool.isShutdown() ? "shut_down" : "full";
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
            named.getValue().admission = "returned";
            return named.getKey();
        }).toList();
    }

    /** Accepted, never started, and no longer in the executor's hands. */
    private boolean discarded(Task task) {
        return task.progress == null
                && task.admission.equals("waiting")
                && !cancelled(task)
                && !pool.getQueue().contains(task.entry());
    }

    private static boolean cancelled(Task task) {
        return task.handle != null && task.handle.isCancelled();
    }

    private String status(Task task) {
        if (task.progress != null) return task.progress;
        boolean withdrawn = cancelled(task) && task.admission.equals("waiting");
        return withdrawn || discarded(task) ? "dropped" : task.admission;
    }

    private JsonObject observe(Object result) throws InterruptedException {
        Map<String, String> statuses = new TreeMap<>();
        Map<String, String> handles = new TreeMap<>();
        for (var named : tasks.entrySet()) {
            Task task = named.getValue();
            statuses.put(named.getKey(), status(task));
            if (task.handle != null) {
                handles.put(named.getKey(), task.handle.isDone() ? task.join() : "pending");
            }
        }
        String closing = stopped ? "stop" : "shutdown";
        Map<String, Object> seen = new LinkedHashMap<>();
        seen.put("result", result);
        seen.put("state", pool.isTerminated() ? "terminated" : pool.isShutdown() ? closing : "running");
        seen.put("threads", pool.getPoolSize());
        seen.put("active", pool.getActiveCount());
        seen.put("largest", pool.getLargestPoolSize());
        seen.put("queued", pool.getQueue().size());
        seen.put("completed", pool.getCompletedTaskCount());
        seen.put("panicked", pool.panicked);
        seen.put("rejected", statuses.values().stream().filter("refused"::equals).count());
        seen.put("discarded", tasks.values().stream().filter(this::discarded).count());
        seen.put("spawned", pool.spawned);
        seen.put("before_hooks", pool.beforeHooks);
        seen.put("after_hooks", pool.afterHooks);
        seen.put("terminated_hooks", pool.terminatedHooks);
        seen.put("interrupted", tasks.keySet().stream().filter(name -> tasks.get(name).sawInterrupt).toList());
        seen.put("tasks", statuses);
        seen.put("handles", handles);
        return GSON.toJsonTree(seen).getAsJsonObject();
    }

    /** Stops the executor and ends every task, so that no thread outlives its case. */
    void finish() throws InterruptedException {
        world.new Member(pool::shutdownNow).start();
        world.awaitRest();
        tasks.values().stream().filter(task -> task.handle != null).forEach(task -> task.handle.cancel(false));
        do {
            world.awaitRest();
        } while (tellAllHeld(Task::release));
        if (world.threadsAlive() > 0) throw new IllegalStateException("threads outlive the case");
    }
}
