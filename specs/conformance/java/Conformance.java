import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The runner for the JDK's ThreadPoolExecutor. It expects cases that have passed the schema. */
public final class Conformance {
    private static final String USAGE = """
            usage: Conformance replay CASES OUT         run the cases; write them to OUT, completed
                   Conformance random SEED COUNT OUT    write COUNT random cases, from SEED on""";

    public static void main(String[] args) throws Exception {
        if (args.length == 3 && args[0].equals("replay")) {
            System.exit(replay(Path.of(args[1]), Path.of(args[2])) ? 0 : 1);
        } else if (args.length == 4 && args[0].equals("random")) {
            long first = Long.parseLong(args[1]);
            int count = Integer.parseInt(args[2]);
            for (long seed = first; seed < first + count; seed++) {
                write(Path.of(args[3], "random-" + seed + ".json"), RandomCase.generate(seed));
            }
            System.out.println("JDK: recorded " + count + " random cases from seed " + first);
        } else {
            System.err.println(USAGE);
            System.exit(2);
        }
    }

    private static boolean replay(Path cases, Path out) throws IOException, InterruptedException {
        List<Path> files;
        try (Stream<Path> all = Files.list(cases)) {
            files = all.filter(file -> file.toString().endsWith(".json")).sorted().toList();
        }
        int passed = 0;
        for (Path file : files) {
            List<String> faults;
            try {
                JsonObject scenario = JsonParser.parseString(Files.readString(file)).getAsJsonObject();
                faults = Replay.checkAndComplete(scenario);
                write(out.resolve(file.getFileName()), scenario);
            } catch (RuntimeException broken) {
                faults = List.of(broken.toString());
            }
            faults.forEach(fault -> System.err.println(file + ": " + fault));
            if (faults.isEmpty()) passed++;
        }
        System.out.println("JDK " + Runtime.version() + ": " + passed + " of " + files.size() + " cases pass");
        return passed > 0 && passed == files.size();
    }

    /** One step a line, so that a fault's step is easy to find. */
    private static void write(Path file, JsonObject scenario) throws IOException {
        Files.createDirectories(file.toAbsolutePath().getParent());
        Files.writeString(file, scenario.toString().replace("{\"do\":", "\n{\"do\":") + "\n");
    }
}
