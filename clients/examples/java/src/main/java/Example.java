import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnels;
import java.net.URI;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;

/** De-duplicates URLs with Jedis, then compares error rates with Guava's BloomFilter. */
public class Example {
  private static final String KEY = "example:java";
  private static final String ADD_SCRIPT = "return redis.call('bf.add', KEYS[1], KEYS[2])";
  private static final List<String> URLS = List.of("www.apigo.cn", "www.baidu.com", "www.apigo.cn");
  private static final int ITEMS = 10_000;

  public static void main(String[] args) {
    String address = System.getenv().getOrDefault("REDIS_URL", "redis://127.0.0.1:6379");
    try (UnifiedJedis jedis = RedisClient.create(URI.create(address))) {
      jedis.del(KEY);
      findRepeats("bfAdd", url -> jedis.bfAdd(KEY, url));
      jedis.del(KEY);
      findRepeats("eval", url -> jedis.eval(ADD_SCRIPT, List.of(KEY, url), List.of()).equals(1L));
      for (double rate : new double[] {0.03, 0.01}) {
        jedis.del(KEY);
        compareWithGuava(jedis, rate);
      }
      jedis.del(KEY);
    }
  }

  private static void findRepeats(String method, Predicate<String> addIsNew) {
    List<Boolean> seen = URLS.stream().map(url -> !addIsNew.test(url)).collect(Collectors.toList());
    System.out.println(method + ": " + URLS + " seen before: " + seen);
    require(seen.equals(List.of(false, false, true)), "only the third URL is a repeat");
  }

  /** Adds the integers below 10,000 to both filters, then asks for integers that were not added. */
  private static void compareWithGuava(UnifiedJedis jedis, double rate) {
    BloomFilter<Integer> guava = BloomFilter.create(Funnels.integerFunnel(), ITEMS, rate);
    IntStream.range(0, ITEMS).forEach(guava::put);
    jedis.bfReserve(KEY, rate, ITEMS);
    jedis.bfMAdd(KEY, integersFrom(0));
    require(!jedis.bfMExists(KEY, integersFrom(0)).contains(false), "every added item is found");

    for (int probes : new int[] {ITEMS, 100 * ITEMS}) {
      long theirs = IntStream.range(ITEMS, ITEMS + probes).filter(guava::mightContain).count();
      long ours = 0;
      for (int start = ITEMS; start < ITEMS + probes; start += ITEMS) {
        ours += jedis.bfMExists(KEY, integersFrom(start)).stream().filter(found -> found).count();
      }
      System.out.printf(
          "asked %.0f%%, %,d absent integers: Ironbloom %.2f%% wrong, Guava %.2f%% wrong%n",
          100 * rate, probes, 100.0 * ours / probes, 100.0 * theirs / probes);
      double allowed = rate * probes;
      require(ours <= allowed + 3 * Math.sqrt(allowed), "the rate holds, within sampling error");
    }
  }

  private static String[] integersFrom(int start) {
    return IntStream.range(start, start + ITEMS).mapToObj(Integer::toString).toArray(String[]::new);
  }

  private static void require(boolean condition, String expectation) {
    if (!condition) {
      throw new AssertionError("expected that " + expectation);
    }
  }
}
