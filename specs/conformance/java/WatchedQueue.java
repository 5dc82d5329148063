import java.util.AbstractQueue;
import java.util.Collection;
import java.util.Iterator;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;

/** One of the JDK's own queues, with its waits reported to the world and timed by its clock. */
final class WatchedQueue extends AbstractQueue<Runnable> implements BlockingQueue<Runnable> {
    private final World world;
    private final BlockingQueue<Runnable> real;
    /** Tasks put in and not yet reported taken: unlike size(), it covers one in mid hand-over. */
    private int undelivered;

    WatchedQueue(World world, BlockingQueue<Runnable> real) {
        this.world = world;
        this.real = real;
    }

    private void count(int tasks) {
        world.change(() -> undelivered += tasks);
    }

    private Runnable await(long timeoutMs) throws InterruptedException {
        World.Member self = World.current();
        world.beginWait(timeoutMs, () -> undelivered == 0 && !self.disturbed);
        try {
            Runnable task = real.take();
            world.endWait();
            count(-1);
            return task;
        } catch (InterruptedException interrupt) {
            world.endWait();
            if (self.timedOut) return null;
            throw interrupt;
        }
    }

    @Override
    public Runnable take() throws InterruptedException {
        return await(World.NEVER);
    }

    @Override
    public Runnable poll(long timeout, TimeUnit unit) throws InterruptedException {
        return timeout == 0 ? poll() : await(unit.toMillis(timeout));
    }

    @Override
    public Runnable poll() {
        Runnable task = real.poll();
        if (task != null) count(-1);
        return task;
    }

    @Override
    public boolean offer(Runnable task) {
        boolean taken = real.offer(task);
        if (taken) count(1);
        return taken;
    }

    @Override
    public boolean remove(Object task) {
        boolean found = real.remove(task);
        if (found) count(-1);
        return found;
    }

    @Override
    public int drainTo(Collection<? super Runnable> sink) {
        return drainTo(sink, Integer.MAX_VALUE);
    }

    @Override
    public int drainTo(Collection<? super Runnable> sink, int most) {
        int drained = real.drainTo(sink, most);
        count(-drained);
        return drained;
    }

    @Override
    public Runnable peek() {
        return real.peek();
    }

    @Override
    public Iterator<Runnable> iterator() {
        return real.iterator();
    }

    @Override
    public int size() {
        return real.size();
    }

    @Override
    public int remainingCapacity() {
        return real.remainingCapacity();
    }

    @Override
    public void put(Runnable task) {
        throw new UnsupportedOperationException("the world cannot see a blocked producer");
    }

    @Override
    public boolean offer(Runnable task, long timeout, TimeUnit unit) {
        throw new UnsupportedOperationException("the world cannot see a blocked producer");
    }
}
