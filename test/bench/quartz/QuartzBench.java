import java.net.URI;
import java.sql.*;
import java.time.Duration;
import java.time.Instant;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import org.quartz.*;
import org.quartz.impl.StdSchedulerFactory;

/** Runs one workload of ../README.md on clustered Quartz and prints one JSON line. */
public class QuartzBench {
  static final int NODES = Integer.getInteger("nodes", 3);
  static final int THREADS = Integer.getInteger("threads", 100);
  static final int BATCH = Integer.getInteger("batch", THREADS);
  static final AtomicLong fired = new AtomicLong();
  static final Queue<Duration> lateness = new ConcurrentLinkedQueue<>();
  static volatile boolean recording;

  public static class Noop implements Job {
    public void execute(JobExecutionContext c) {
      fired.incrementAndGet();
      if (recording) lateness.add(Duration.between(c.getScheduledFireTime().toInstant(), Instant.now()));
    }
  }

  /** A postgres:// or mysql:// URL as JDBC wants it. */
  record Database(boolean postgres, String url, String user, String password) {
    static Database parse(String text) {
      URI u = URI.create(text);
      boolean postgres = !u.getScheme().equals("mysql");
      String[] login = Objects.requireNonNullElse(u.getUserInfo(), "").split(":", 2);
      // MySQL's default login needs the server's key on a connection without TLS.
      String query = postgres ? Objects.requireNonNullElse(u.getRawQuery(), "") : "allowPublicKeyRetrieval=true";
      String address = u.getHost() + (u.getPort() < 0 ? "" : ":" + u.getPort());
      String url = "jdbc:" + (postgres ? "postgresql" : "mariadb") + "://" + address + u.getRawPath() + "?" + query;
      return new Database(postgres, url, login[0], login.length > 1 ? login[1] : "");
    }
  }

  public static void main(String[] args) {
    if (args.length != 3 || !args[0].matches("(postgres|postgresql|mysql)://.+")
        || !args[1].matches("burst|steady") || !args[2].matches("[1-9][0-9]*")) {
      System.err.println("usage: run quartz POSTGRES_OR_MYSQL_URL burst|steady N");
      System.exit(2);
    }
    Locale.setDefault(Locale.ROOT);
    // Quartz's threads would keep the JVM alive, after a failure too.
    try {
      run(Database.parse(args[0]), args[1], Integer.parseInt(args[2]));
      System.exit(0);
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  static void run(Database database, String workload, int n) throws Exception {
    try (Connection db = DriverManager.getConnection(database.url(), database.user(), database.password());
        Statement sql = db.createStatement()) {
      createTables(sql, database);
      List<Scheduler> nodes = new ArrayList<>();
      for (int i = 0; i < NODES; i++) nodes.add(node(database, i));
      long loadStart = System.nanoTime();
      load(nodes.get(0), workload, n);
      double loadRate = n / ((System.nanoTime() - loadStart) / 1e9);
      sql.execute(database.postgres() ? "ANALYZE" : "ANALYZE TABLE QRTZ_TRIGGERS");
      long start = System.nanoTime();
      for (Scheduler s : nodes) s.start();
      String result = workload.equals("burst") ? drain(sql, n, start) : observe();
      System.out.printf("{\"system\":\"quartz\",\"workload\":\"%s\",\"n\":%d,\"scheduled_per_s\":%.0f,%s}%n", workload, n, loadRate, result);
    }
  }

  static void load(Scheduler s, String workload, int n) throws Exception {
    long now = System.currentTimeMillis();
    Map<JobDetail, Set<? extends Trigger>> batch = new HashMap<>();
    for (int i = 0; i < n; i++) {
      TriggerBuilder<Trigger> t = TriggerBuilder.newTrigger().withIdentity("t" + i);
      if (workload.equals("burst")) t.startAt(new java.util.Date(now));
      else t.startAt(new java.util.Date(now + 2000 + i * 1000L / n)).withSchedule(SimpleScheduleBuilder.repeatSecondlyForever());
      batch.put(JobBuilder.newJob(Noop.class).withIdentity("j" + i).requestRecovery().build(), Set.of(t.build()));
      if (batch.size() == 1000 || i == n - 1) {
        s.scheduleJobs(batch, false);
        batch.clear();
      }
    }
  }

  static String drain(Statement sql, int n, long start) throws Exception {
    while (fired.get() < n) Thread.sleep(5);
    while (sql.executeQuery("SELECT 1 FROM QRTZ_FIRED_TRIGGERS LIMIT 1").next()) Thread.sleep(5);
    return String.format("\"fires_per_s\":%.0f", n / ((System.nanoTime() - start) / 1e9));
  }

  static String observe() throws Exception {
    Thread.sleep(8000);
    recording = true;
    Thread.sleep(10000);
    recording = false;
    double[] ms = lateness.stream().mapToDouble(late -> late.toNanos() / 1e6).sorted().toArray();
    return String.format("\"fires_per_s\":%d,\"late_p50_ms\":%.3f,\"late_p99_ms\":%.3f", ms.length / 10, ms[ms.length / 2], ms[ms.length * 99 / 100]);
  }

  static Scheduler node(Database database, int i) throws Exception {
    boolean postgres = database.postgres();
    Properties p = new Properties();
    p.put("org.quartz.scheduler.instanceName", "bench");
    p.put("org.quartz.scheduler.instanceId", "node" + i);
    p.put("org.quartz.scheduler.batchTriggerAcquisitionMaxCount", "" + BATCH);
    p.put("org.quartz.scheduler.idleWaitTime", "1000");
    p.put("org.quartz.threadPool.threadCount", "" + THREADS);
    p.put("org.quartz.jobStore.class", "org.quartz.impl.jdbcjobstore.JobStoreTX");
    p.put("org.quartz.jobStore.driverDelegateClass", "org.quartz.impl.jdbcjobstore." + (postgres ? "PostgreSQLDelegate" : "StdJDBCDelegate"));
    p.put("org.quartz.jobStore.isClustered", "true");
    p.put("org.quartz.jobStore.acquireTriggersWithinLock", "true");
    p.put("org.quartz.jobStore.misfireThreshold", "3600000");
    p.put("org.quartz.jobStore.dataSource", "db" + i);
    String ds = "org.quartz.dataSource.db" + i + ".";
    p.put(ds + "provider", "hikaricp");
    p.put(ds + "driver", postgres ? "org.postgresql.Driver" : "org.mariadb.jdbc.Driver");
    p.put(ds + "URL", database.url());
    p.put(ds + "user", database.user());
    p.put(ds + "password", database.password());
    p.put(ds + "maxConnections", "10");
    Scheduler s = new StdSchedulerFactory(p).getScheduler();
    // Quartz keeps one scheduler per name in a JVM; forget this one so that the next node can be built.
    org.quartz.impl.SchedulerRepository.getInstance().remove("bench");
    return s;
  }

  static void createTables(Statement sql, Database database) throws Exception {
    String file = database.postgres() ? "tables_postgres.sql" : "tables_mysql_innodb.sql";
    String ddl = new String(Scheduler.class.getResourceAsStream("/org/quartz/impl/jdbcjobstore/" + file).readAllBytes());
    for (String stmt : ddl.replaceAll("(?m)^\\s*(--|#).*$", "").split(";")) {
      String verb = stmt.trim().toLowerCase();
      if (verb.startsWith("create")) sql.execute(stmt);
    }
  }
}
