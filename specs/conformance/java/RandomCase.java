import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/**
 * Walks the JDK's executor at random and writes the walk down as a case that expects all that the
 * JDK did. It steers round the deliberate differences; each such turn cites its guarantee.
 */
final class RandomCase {
    private static final Gson GSON = new Gson();
    private static final int MOVES = 40;
    private static final int MOST_THREADS = 5;
    private static final List<Integer> KEEP_ALIVES_MS = List.of(0, 1000, 1000, 2000, 3000);
    /** All the short waits of a case add up to less than any keep-alive but zero. */
    private static final int SHORT_MS = 999 / MOVES;
    private static final int LONG_MS = 3000;

    private final SplittableRandom random;
    private final JsonObject settings = new JsonObject();
    private final JsonArray steps = new JsonArray();
    private final String policy;
    private final Run run;
    private JsonObject seen;
    private boolean longWaitPassed;
    private boolean handlePanicked;

    static JsonObject generate(long seed) throws InterruptedException {
        RandomCase walk = new RandomCase(seed);
        walk.take("execute", "task", "t0");
        for (int move = 0; move < MOVES; move++) walk.move(move);
        walk.drain();
        walk.run.finish();
        JsonObject scenario = new JsonObject();
        scenario.addProperty("version", 1);
        scenario.addProperty("about", "What the JDK did on the random walk of seed " + seed + ".");
        scenario.add("pool", walk.settings);
        scenario.add("steps", walk.steps);
        return scenario;
    }

    private RandomCase(long seed) {
        random = new SplittableRandom(seed);
        policy = pick(List.of("reject", "reject", "caller_runs", "discard", "discard_oldest"));
        int max = random.nextInt(1, MOST_THREADS);
        int keepAlive = pick(KEEP_ALIVES_MS);
        settings.addProperty("core", random.nextInt(max + 1));
        settings.addProperty("max", max);
        // G1: with no queue the JDK's discard_oldest never returns an answer.
        int fewestSlots = policy.equals("discard_oldest") ? 1 : 0;
        if (random.nextInt(5) > 0) settings.addProperty("queue_capacity", random.nextInt(fewestSlots, 4));
        settings.addProperty("keep_alive_ms", keepAlive);
        // G11: the JDK refuses core time-out with a keep-alive of zero.
        settings.addProperty("core_timeout", keepAlive > 0 && random.nextInt(4) == 0);
        settings.addProperty("growth", "queue_first"); // G4: the only order that the JDK has.
        settings.addProperty("when_full", policy);
        run = new Run(settings);
    }

    private void move(int move) throws InterruptedException {
        int roll = random.nextInt(100);
        if (roll < 42) submit();
        else if (roll < 68) endTask();
        else if (roll < 73) take("advance", "ms", SHORT_MS);
        else if (roll < 80) waitLong();
        else if (roll < 91) changeSetting();
        else if (roll < 93) take("prestart");
        else if (roll < 95) submitWithoutThreads();
        else if (roll < 96) take("await_termination");
        else if (move > MOVES / 2) shutDown();
    }

    private void submit() throws InterruptedException {
        // G1: after shutdown the JDK's other policies drop a task without a word.
        if (run.pool.isShutdown() && !policy.equals("reject")) return;
        // G4: we would start a worker for the backlog as well as one for the new task.
        if (workersOwed() > 1) return;
        // G7: the JDK never resolves the handle of a discarded task.
        boolean withHandle = !policy.startsWith("discard") && random.nextBoolean();
        take(withHandle ? "submit" : "execute", "task", "t" + seen.getAsJsonObject("tasks").size());
    }

    private void submitWithoutThreads() throws InterruptedException {
        // G3: with no worker at all the JDK strands the task.
        if (count("threads") == 0) return;
        take("refuse_threads");
        submit();
        take("allow_threads");
    }

    private void endTask() throws InterruptedException {
        List<String> held = held();
        if (held.isEmpty()) return;
        String task = pick(held);
        boolean panics = random.nextInt(4) == 0;
        handlePanicked |= panics && seen.getAsJsonObject("handles").has(task);
        take(panics ? "panic" : "release", "task", task);
    }

    private void changeSetting() throws InterruptedException {
        // G4: our setters start workers for the backlog.
        if (workersOwed() > 0) return;
        boolean longIdle = longWaitPassed && count("threads") > count("active");
        int keepAlive = pick(KEEP_ALIVES_MS);
        boolean coreTimeout = run.pool.allowsCoreThreadTimeOut();
        switch (random.nextInt(4)) {
            case 0 -> take("set_keep_alive", "ms", coreTimeout && keepAlive == 0 ? 1000 : keepAlive);
            case 1 -> take("set_core_timeout", "allow", !coreTimeout && run.pool.getKeepAliveTime(TimeUnit.MILLISECONDS) > 0);
            default -> {
                int max = random.nextInt(MOST_THREADS + 1);
                take("resize", "core", random.nextInt(max + 2), "max", max);
            }
        }
        // G11: time spent idle counts at once for us and starts over in the JDK. They agree
        // again one keep-alive later.
        if (longIdle) {
            lastExpectation().remove("threads");
            waitLong();
        }
    }

    private void waitLong() throws InterruptedException {
        longWaitPassed = true;
        take("advance", "ms", LONG_MS);
    }

    private void shutDown() throws InterruptedException {
        take(random.nextInt(3) == 0 ? "shutdown_now" : "shutdown");
    }

    private void drain() throws InterruptedException {
        shutDown();
        while (!held().isEmpty()) endTask();
        take("await_termination");
    }

    private void take(String action, Object... namesAndValues) throws InterruptedException {
        JsonObject step = GSON.toJsonTree(Map.of("do", action)).getAsJsonObject();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            step.add((String) namesAndValues[i], GSON.toJsonTree(namesAndValues[i + 1]));
        }
        seen = run.step(step);
        step.add("expect", seen.deepCopy());
        steps.add(step);
        // G12: the JDK's after hook is not shown a panic that went to a handle.
        if (handlePanicked) lastExpectation().remove("panicked");
    }

    private JsonObject lastExpectation() {
        return steps.get(steps.size() - 1).getAsJsonObject().getAsJsonObject("expect");
    }

    private List<String> held() {
        JsonObject tasks = seen.getAsJsonObject("tasks");
        return tasks.keySet().stream().filter(task -> tasks.get(task).getAsString().startsWith("running")).toList();
    }

    /** How far refused threads have left the pool below its core size while tasks wait. */
    private int workersOwed() {
        return count("queued") == 0 ? 0 : run.pool.getCorePoolSize() - count("threads");
    }

    private int count(String field) {
        return seen.get(field).getAsInt();
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
