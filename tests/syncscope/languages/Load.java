import java.util.concurrent.*;

/** Keeps a JVM's pool, monitors, collector and compiler busy. It exits on any error. */
public class Load {
    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(8);
        StringBuffer shared = new StringBuffer();

        System.out.println("ready");
        for (;;) {
            Callable<Integer> job = () -> shared.replace(0, 1, "x").length() + new byte[100000].length;
            for (Future<Integer> result : pool.invokeAll(java.util.Collections.nCopies(100, job))) {
                if (result.get() != 100001) System.exit(1);
            }
        }
    }
}
