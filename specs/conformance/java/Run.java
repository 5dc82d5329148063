import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Takes the steps of one case on the JDK's executor, and says what is seen after each. */
final class Run {
    private static final Gson GSON = new Gson();

    private final World world = new World();
    private final Map<String, Task> tasks = new ConcurrentSkipListMap<>();
    private final Map<String, AtomicReference<Object>> named = new TreeMap<>();
    private final Calls calls;
    final Executor pool;

    Run(JsonObject settings) {
        pool = new Executor(world, settings);
        calls = new Calls(world, pool, tasks);
    }

    JsonObject step(JsonObject step) throws InterruptedException {
        String action = step.get("do").getAsString();
        if (action.equals("execute") || action.equals("submit")) {
            tasks.put(step.get("task").getAsString(), new Task(world));
        }
        Task task = step.has("task") ? tasks.get(step.get("task").getAsString()) : null;
        if (task != null) task.takeBody(step);
        AtomicReference<Object> result = new AtomicReference<>("ok");
        switch (action) {
            case "advance" -> world.advance(step.get("ms").getAsLong());
            case "refuse_threads" -> pool.refuseThreads = true;
            case "allow_threads" -> pool.refuseThreads = false;
            case "release" -> tell(task, Task::release, result);
            case "panic" -> tell(task, Task::panic, result);
            default -> {
                result.set("blocked");
                if (step.has("as")) named.put(step.get("as").getAsString(), result);
                Runnable call = () -> result.set(calls.resultOf(step, task));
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

    /** Accepted, never started, and no longer in the executor's hands. */
    private boolean discarded(Task task) {
        return task.progress == null
                && task.admission.equals("waiting")
                && !cancelled(task)
                && !task.takenByStop
                && !pool.getQueue().contains(task.entry());
    }

    private static boolean cancelled(Task task) {
        return task.future != null && task.future.isCancelled();
    }

    private String status(Task task) {
        if (task.progress != null) return task.progress;
        boolean withdrawn = cancelled(task) && task.admission.equals("waiting");
        return withdrawn || discarded(task) ? "dropped" : task.admission;
    }

    private JsonObject observe(Object result) throws InterruptedException {
        Map<String, String> statuses = new TreeMap<>();
        Map<String, String> handles = new TreeMap<>();
        for (var entry : tasks.entrySet()) {
            Task task = entry.getValue();
            statuses.put(entry.getKey(), status(task));
            if (task.handle != null) {
                handles.put(entry.getKey(), task.handle.isDone() ? task.join() : "pending");
            }
        }
        String closing = calls.stopped ? "stop" : "shutdown";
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
        Map<String, Object> results = new TreeMap<>();
        named.forEach((name, call) -> results.put(name, call.get()));
        if (!results.isEmpty()) seen.put("calls", results);
        return GSON.toJsonTree(seen).getAsJsonObject();
    }

    /** Stops the executor and ends every task, so that no thread outlives its case. */
    void finish() throws InterruptedException {
        world.new Member(pool::shutdownNow).start();
        world.awaitRest();
        tasks.values().stream().filter(task -> task.future != null).forEach(task -> task.future.cancel(false));
        do {
            world.awaitRest();
        } while (tellAllHeld(Task::release));
        if (world.threadsAlive() > 0) throw new IllegalStateException("threads outlive the case");
    }
}
