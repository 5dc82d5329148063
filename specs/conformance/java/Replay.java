import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Checks a case against the JDK, and fills in what the case leaves open with what the JDK did. */
final class Replay {
    private record Difference(JsonElement ours, JsonElement java) {}

    private final List<String> faults = new ArrayList<>();
    /** Declared differences. Each stands until the JDK's value changes or the case states another. */
    private final Map<String, Difference> standing = new HashMap<>();

    /** Returns the faults, and leaves every step of `scenario` with a complete `expect`. */
    static List<String> checkAndComplete(JsonObject scenario) throws InterruptedException {
        Replay replay = new Replay();
        Run run = new Run(scenario.getAsJsonObject("pool"));
        int index = 0;
        for (JsonElement element : scenario.getAsJsonArray("steps")) {
            JsonObject step = element.getAsJsonObject();
            replay.step("steps[" + index++ + "]", step, flatten(run.step(step)));
        }
        run.finish();
        return replay.faults;
    }

    private void step(String place, JsonObject step, Map<String, JsonElement> seen) {
        Map<String, JsonElement> ours = flatten(step.getAsJsonObject("expect"));
        Map<String, JsonElement> java = flatten(step.getAsJsonObject("java"));
        standing.remove("result");
        standing.entrySet().removeIf(entry ->
                ours.containsKey(entry.getKey()) || !entry.getValue().java.equals(seen.get(entry.getKey())));
        ours.forEach((field, value) -> {
            JsonElement wanted = java.getOrDefault(field, value);
            JsonElement found = seen.get(field);
            if (!Objects.equals(wanted, found)) {
                String part = java.containsKey(field) ? ".java." : ".expect.";
                faults.add(place + part + field + ": expected " + wanted + ", the JDK gave " + found);
            }
            if (java.containsKey(field)) standing.put(field, new Difference(value, wanted));
        });
        Map<String, JsonElement> complete = new LinkedHashMap<>(seen);
        standing.forEach((field, difference) -> complete.put(field, difference.ours));
        complete.putAll(ours);
        step.add("expect", nest(complete));
    }

    /** Gives each entry of `tasks`, `handles` and `calls` a key of its own, such as `tasks.a`. */
    private static Map<String, JsonElement> flatten(JsonObject observation) {
        Map<String, JsonElement> flat = new LinkedHashMap<>();
        if (observation == null) return flat;
        observation.asMap().forEach((field, value) -> {
            if (value instanceof JsonObject byTask) {
                byTask.asMap().forEach((task, entry) -> flat.put(field + "." + task, entry));
            } else {
                flat.put(field, value);
            }
        });
        return flat;
    }

    private static JsonObject nest(Map<String, JsonElement> flat) {
        JsonObject nested = new JsonObject();
        flat.forEach((key, value) -> {
            String[] path = key.split("\\.");
            if (path.length == 1) {
                nested.add(key, value);
            } else {
                if (!nested.has(path[0])) nested.add(path[0], new JsonObject());
                nested.getAsJsonObject(path[0]).add(path[1], value);
            }
        });
        return nested;
    }
}
