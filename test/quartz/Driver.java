import com.zaxxer.hikari.HikariDataSource;
import java.io.*;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.util.*;
import org.quartz.*;
import org.quartz.impl.DirectSchedulerFactory;
import org.quartz.impl.jdbcjobstore.JobStoreTX;
import org.quartz.impl.matchers.GroupMatcher;
import org.quartz.simpl.*;
import org.quartz.spi.*;
import org.quartz.utils.*;
import org.quartz.xml.XMLSchedulingDataProcessor;

/** Runs a real Quartz on the commands of its standard input, and answers each with lines that end in "ok". */
public class Driver {
  static final PrintStream out = new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
  static final String PREFIX = System.getProperty("prefix"), NAME = System.getProperty("scheduler");
  static final String URL = System.getenv("QUARTZ_URL");
  static final boolean POSTGRES = URL.startsWith("postgres"), PROPERTIES = Boolean.getBoolean("properties");
  static JobStore store;
  static Scheduler scheduler;

  public static void main(String[] args) {
    // Quartz's threads would keep the JVM alive, after a failure too.
    try {
      store = URL.isEmpty() ? new RAMJobStore() : databaseStore();
      DirectSchedulerFactory factory = DirectSchedulerFactory.getInstance();
      factory.createScheduler(NAME, "node-1", new SimpleThreadPool(8, Thread.NORM_PRIORITY), store, null, 0, 1000, -1);
      scheduler = factory.getScheduler(NAME);
      BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line; (line = in.readLine()) != null; out.println("ok")) run(line.split(" ", 2));
      Runtime.getRuntime().halt(0);
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  static void run(String[] command) throws Exception {
    switch (command[0]) {
      case "varied" -> Schedules.storeVaried();
      case "random" -> Schedules.storeRandom(Integer.parseInt(command[1]));
      case "live" -> Schedules.storeLive();
      case "xml" -> {
        ClassLoadHelper classes = new SimpleClassLoadHelper();
        new XMLSchedulingDataProcessor(classes).processStreamAndScheduleJobs(new FileInputStream(command[1]), "jobs", scheduler);
      }
      case "times" -> printTimes();
      case "start" -> scheduler.start();
      case "fire" -> scheduler.resumeTrigger(TriggerKey.triggerKey(command[1], "live"));
      case "ping" -> {}
      default -> throw new IllegalArgumentException(command[0]);
    }
  }

  /** Prints each trigger's key and next ten fire times, as Quartz reads it back and advances it. */
  static void printTimes() throws Exception {
    for (TriggerKey key : scheduler.getTriggerKeys(GroupMatcher.anyTriggerGroup())) {
      OperableTrigger trigger = store.retrieveTrigger(key);
      if (trigger == null) continue; // it has just finished
      StringBuilder line = new StringBuilder(key.getGroup() + "/" + key.getName());
      org.quartz.Calendar calendar = calendarOf(trigger);
      for (int i = 0; i < 10 && trigger.getNextFireTime() != null; i++, trigger.triggered(calendar)) {
        line.append('\t').append(trigger.getNextFireTime().getTime());
      }
      out.println(line);
    }
  }

  static org.quartz.Calendar calendarOf(Trigger trigger) throws SchedulerException {
    return trigger.getCalendarName() == null ? null : store.retrieveCalendar(trigger.getCalendarName());
  }

  static JobStore databaseStore() throws Exception {
    URI url = URI.create(URL);
    String[] login = url.getUserInfo().split(":", 2);
    HikariDataSource pool = new HikariDataSource();
    // MySQL's default login needs the server's key on a connection without TLS.
    pool.setJdbcUrl("jdbc:" + (POSTGRES ? "postgresql" : "mariadb") + "://" + url.getHost() + ":" + url.getPort() + url.getRawPath()
        + "?" + (POSTGRES ? Objects.requireNonNullElse(url.getRawQuery(), "") : "allowPublicKeyRetrieval=true"));
    pool.setUsername(login[0]);
    pool.setPassword(login.length > 1 ? login[1] : "");
    pool.setMaximumPoolSize(4);
    DBConnectionManager.getInstance().addConnectionProvider("db", new ConnectionProvider() {
      public Connection getConnection() throws SQLException { return pool.getConnection(); }
      public void initialize() {}
      public void shutdown() {}
    });
    try (Connection db = pool.getConnection(); Statement sql = db.createStatement()) {
      if (Boolean.getBoolean("create")) createTables(sql);
    }
    JobStoreTX jdbc = new JobStoreTX();
    jdbc.setDataSource("db");
    jdbc.setTablePrefix(PREFIX);
    jdbc.setUseProperties(String.valueOf(PROPERTIES));
    jdbc.setIsClustered(Boolean.getBoolean("clustered"));
    jdbc.setClusterCheckinInterval(250);
    jdbc.setDriverDelegateClass("org.quartz.impl.jdbcjobstore." + (POSTGRES ? "PostgreSQLDelegate" : "StdJDBCDelegate"));
    return jdbc;
  }

  /** Runs the script in Quartz's own jar. */
  static void createTables(Statement sql) throws Exception {
    String file = "/org/quartz/impl/jdbcjobstore/" + (POSTGRES ? "tables_postgres.sql" : "tables_mysql_innodb.sql");
    String script = new String(Scheduler.class.getResourceAsStream(file).readAllBytes(), StandardCharsets.UTF_8);
    for (String statement : script.replaceAll("(?m)^\\s*(--|#).*$", "").replace("QRTZ_", PREFIX).split(";")) {
      if (statement.trim().toUpperCase(Locale.ROOT).startsWith("CREATE TABLE")) sql.execute(statement);
    }
  }
}
