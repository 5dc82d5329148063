import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Plays timetables on the JDK's scheduler. That reads the system's clock, so a tick is real time. A
 * busy machine can make a run late, so a case that fails is played again with longer ticks.
 */
final class Timetable {
    private static final Gson GSON = new Gson();
    private static final long[] TICKS_MS = {60, 400, 2500};

    private final long tickMs;
    private final Map<String, List<Long>> starts = new LinkedHashMap<>();
    private final Map<String, Future<?>> handles = new LinkedHashMap<>();
    private final List<String> returned = new ArrayList<>();
    private final long zero = System.nanoTime();
    private volatile Long terminatedAt;
    private final ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(1) {
        @Override
        protected void terminated() {
            terminatedAt = now();
        }
    };

    private Timetable(long tickMs) {
        this.tickMs = tickMs;
    }

    public static void main(String[] files) throws IOException, InterruptedException {
        boolean failed = false;
        for (String file : files) {
            JsonObject scenario = JsonParser.parseString(Files.readString(Path.of(file))).getAsJsonObject();
            JsonObject wanted = scenario.getAsJsonObject("expect");
            if (scenario.has("java")) wanted.asMap().putAll(scenario.getAsJsonObject("java").asMap());
            JsonElement seen = null;
            for (int i = 0; i < TICKS_MS.length && !wanted.equals(seen); i++) {
                seen = new Timetable(TICKS_MS[i]).play(scenario.getAsJsonObject("timetable"));
            }
            if (!wanted.equals(seen)) {
                System.err.println(file + ": expected " + wanted + ", the JDK gave " + seen);
                failed = true;
            }
        }
        if (failed) System.exit(1);
        System.out.println("the JDK's scheduler went as " + files.length + " timetables say");
    }

    private long now() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - zero) / tickMs;
    }

    private long millis(JsonObject object, String field) {
        return object.has(field) ? object.get(field).getAsLong() * tickMs : 0;
    }

    private static boolean isAt(JsonObject object, String field, long tick) {
        return object.has(field) && object.get(field).getAsLong() == tick;
    }

    /** The JDK has no deadlines and no retries, so it ignores those fields. */
    private void submit(JsonObject task) {
        String name = task.get("name").getAsString();
        List<Long> runs = new CopyOnWriteArrayList<>();
        Iterator<JsonElement> takes = (task.has("takes") ? task.getAsJsonArray("takes") : new JsonArray()).iterator();
        Runnable run = () -> {
            runs.add(now());
            try {
                Thread.sleep(takes.hasNext() ? takes.next().getAsLong() * tickMs : 0);
            } catch (InterruptedException interrupt) {
                return;
            }
            if (task.has("panics") && task.get("panics").getAsBoolean()) throw new Panic();
        };
        JsonObject repeat = task.has("repeat") ? task.getAsJsonObject("repeat") : new JsonObject();
        long delay = millis(task, "delay");
        TimeUnit unit = TimeUnit.MILLISECONDS;
        starts.put(name, runs);
        if (repeat.has("fixed_rate")) {
            handles.put(name, pool.scheduleAtFixedRate(run, delay, millis(repeat, "fixed_rate"), unit));
        } else if (repeat.has("fixed_delay")) {
            handles.put(name, pool.scheduleWithFixedDelay(run, delay, millis(repeat, "fixed_delay"), unit));
        } else {
            handles.put(name, pool.schedule(run, delay, unit));
        }
    }

    private void stop() {
        for (Runnable job : pool.shutdownNow()) {
            handles.forEach((name, handle) -> {
                if (handle == job) returned.add(name);
            });
        }
    }

    private JsonElement play(JsonObject timetable) throws InterruptedException {
        List<JsonObject> tasks = timetable.getAsJsonArray("tasks").asList().stream()
                .map(JsonElement::getAsJsonObject).toList();
        tasks.forEach(this::submit);
        for (long tick = 0; tick <= timetable.get("until").getAsLong(); tick++) {
            // Within the tick, after all that was due at its beginning.
            TimeUnit.NANOSECONDS.sleep(zero + (2 * tick + 1) * tickMs * 500_000 - System.nanoTime());
            for (JsonObject task : tasks) {
                if (isAt(task, "cancel_at", tick)) handles.get(task.get("name").getAsString()).cancel(true);
            }
            if (isAt(timetable, "shutdown_at", tick)) pool.shutdown();
            if (isAt(timetable, "stop_at", tick)) stop();
        }
        Map<String, String> resolutions = new LinkedHashMap<>();
        for (var handle : handles.entrySet()) resolutions.put(handle.getKey(), resolution(handle.getValue()));
        Map<String, Object> seen = new LinkedHashMap<>(Map.of("starts", starts, "handles", resolutions));
        if (!returned.isEmpty()) seen.put("returned", returned);
        if (terminatedAt != null) seen.put("terminated_at", terminatedAt);
        JsonElement json = GSON.toJsonTree(seen);
        pool.shutdownNow();
        return json;
    }

    private static String resolution(Future<?> handle) throws InterruptedException {
        if (!handle.isDone()) return "pending";
        if (handle.isCancelled()) return "cancelled";
        try {
            handle.get();
            return "value";
        } catch (ExecutionException thrown) {
            return "panicked";
        }
    }
}
