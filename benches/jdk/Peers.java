import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * A contestant of the `peers` benchmark: {@code java Peers POOL WORKERS [CAPACITY]}.
 *
 * <p>Runs one sample for each line on standard input, as described in peers/request.rs.
 */
public final class Peers {
    public static void main(String[] args) throws Exception {
        // The pool's threads would keep a failed JVM alive, and the driver waiting.
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        int workers = Integer.parseInt(args[1]);
        ExecutorService pool = switch (args[0]) {
            case "ForkJoinPool" -> new ForkJoinPool(workers);
            case "ThreadPoolExecutor" -> executor(workers, args.length > 2
                    ? new ArrayBlockingQueue<>(Integer.parseInt(args[2]))
                    : new LinkedBlockingQueue<>());
            case "ThreadPoolExecutor-LTQ" -> executor(workers, new LinkedTransferQueue<>());
            default -> throw new IllegalArgumentException("no such pool: " + args[0]);
        };
        var workloads = new Workloads(pool, workers);
        var requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] words = line.split(" ");
            int[] numbers = Arrays.stream(words).skip(1).mapToInt(Integer::parseInt).toArray();
            var figures = Arrays.stream(workloads.sample(words[0], numbers));
            System.out.println(figures.mapToObj(Double::toString).collect(Collectors.joining(" ")));
        }
        pool.shutdown();
    }

    /** A fixed-size executor whose submitters wait for room in the queue. */
    private static ExecutorService executor(int workers, BlockingQueue<Runnable> queue) {
        var pool = new ThreadPoolExecutor(workers, workers, 0, TimeUnit.SECONDS, queue, (task, full) -> {
            try {
                queue.put(task);
            } catch (InterruptedException interrupt) {
                throw new RejectedExecutionException(interrupt);
            }
        });
        pool.prestartAllCoreThreads();
        return pool;
    }
}
