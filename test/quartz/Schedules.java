import static org.quartz.CalendarIntervalScheduleBuilder.calendarIntervalSchedule;
import static org.quartz.CronScheduleBuilder.cronSchedule;
import static org.quartz.DailyTimeIntervalScheduleBuilder.dailyTimeIntervalSchedule;
import static org.quartz.SimpleScheduleBuilder.simpleSchedule;
import static org.quartz.TimeOfDay.hourAndMinuteOfDay;

import java.math.*;
import java.time.Instant;
import java.util.*;
import org.quartz.*;
import org.quartz.DateBuilder.IntervalUnit;
import org.quartz.impl.calendar.*;
import org.quartz.impl.matchers.GroupMatcher;
import org.quartz.impl.triggers.SimpleTriggerImpl;
import org.quartz.spi.OperableTrigger;

/** What the tests have Quartz store. All but the live triggers lie far ahead, so the day of the test does not matter. */
public class Schedules {
  static final Date START = date("2044-01-11T08:15:00Z");
  static final TimeZone BERLIN = zone("Europe/Berlin");
  static final long HOUR = 3_600_000;

  static Date date(String text) { return Date.from(Instant.parse(text)); }

  static TimeZone zone(String id) { return TimeZone.getTimeZone(id); }

  static JobBuilder job(String name, Class<? extends Job> type) { return JobBuilder.newJob(type).withIdentity(name, "jobs").storeDurably(); }

  static void add(JobBuilder job) throws SchedulerException { Driver.store.storeJob(job.build(), true); }

  static TriggerBuilder<?> trigger(String key, ScheduleBuilder<?> schedule) {
    String[] parts = key.split("/", 2);
    return TriggerBuilder.newTrigger().withIdentity(parts[1], parts[0]).forJob("plain", "jobs").startAt(START).withSchedule(schedule);
  }

  /** Stores a trigger as it is once it has fired some times. */
  static void add(TriggerBuilder<?> builder, int fired) throws SchedulerException {
    OperableTrigger trigger = (OperableTrigger) builder.build();
    org.quartz.Calendar calendar = Driver.calendarOf(trigger);
    trigger.computeFirstFireTime(calendar);
    for (int i = 0; i < fired && trigger.getNextFireTime() != null; i++) trigger.triggered(calendar);
    Driver.store.storeTrigger(trigger, false);
  }

  static SimpleScheduleBuilder every(long millis, int repeats) { return simpleSchedule().withIntervalInMilliseconds(millis).withRepeatCount(repeats); }

  static CalendarIntervalScheduleBuilder every(int n, IntervalUnit unit) { return calendarIntervalSchedule().withInterval(n, unit).inTimeZone(BERLIN); }

  static DailyTimeIntervalScheduleBuilder office() {
    return dailyTimeIntervalSchedule().withIntervalInMinutes(150).startingDailyAt(hourAndMinuteOfDay(9, 0)).endingDailyAt(hourAndMinuteOfDay(17, 0));
  }

  static void storeVaried() throws Exception {
    storeJobs();
    storeCalendars();
    add(trigger("simple/once", simpleSchedule()).withPriority(9).withDescription("Grüße"), 0);
    add(trigger("simple/forever", every(1500, -1).withMisfireHandlingInstructionIgnoreMisfires()), 3);
    add(trigger("simple/counted", every(HOUR, 7).withMisfireHandlingInstructionNowWithExistingCount()), 3);
    add(trigger("simple/ending", every(HOUR, -1).withMisfireHandlingInstructionNextWithRemainingCount()).endAt(new Date(START.getTime() + 4 * HOUR)), 1);
    add(trigger("simple/excluded", every(24 * HOUR, 12).withMisfireHandlingInstructionNextWithExistingCount()).modifiedByCalendar("weekends"), 6);
    add(trigger("simple/fire-now", every(HOUR, 1).withMisfireHandlingInstructionFireNow()), 1);
    add(trigger("simple/remaining", every(HOUR, 4).withMisfireHandlingInstructionNowWithRemainingCount()), 0);
    add(trigger("simple/finished", every(HOUR, 1)), 2);
    add(trigger("cron/weekdays", cronSchedule("0 0 9 ? * 2-6").withMisfireHandlingInstructionDoNothing()).forJob("data", "jobs")
        .usingJobData("text", "the trigger's").usingJobData("extra", "1"), 2);
    add(trigger("cron/last", cronSchedule("0 30 4 L * ? 2044").inTimeZone(zone("PST")).withMisfireHandlingInstructionFireAndProceed()), 5);
    add(trigger("cron/offset", cronSchedule("0 0 12 ? * 6#3").inTimeZone(zone("GMT+02:00"))).forJob("stateful", "jobs"), 0);
    add(trigger("cron/ending", cronSchedule("0 15 * * * ?").inTimeZone(zone("UTC"))).endAt(new Date(START.getTime() + 4 * HOUR)), 0);
    add(trigger("interval/minutes", every(90, IntervalUnit.MINUTE)).endAt(new Date(START.getTime() + 6 * HOUR)), 1);
    add(trigger("interval/weeks", every(3, IntervalUnit.WEEK).withMisfireHandlingInstructionDoNothing()), 2);
    add(trigger("interval/months", every(5, IntervalUnit.MONTH).preserveHourOfDayAcrossDaylightSavings(true)), 2);
    add(trigger("daily/office", office().onMondayThroughFriday()), 13);
    add(trigger("daily/counted", office().onEveryDay().withRepeatCount(25)).modifiedByCalendar("weekends"), 19);
    for (String name : List.of("annual", "monthly", "holidays", "chain", "empty")) {
      add(trigger("calendar/" + name, cronSchedule("0 30 0 * * ?").inTimeZone(BERLIN)).modifiedByCalendar(name), 0);
    }
    for (String name : List.of("lunch", "office", "cron")) add(trigger("calendar/" + name, every(HOUR, -1)).modifiedByCalendar(name), 0);

    add(trigger("corrected/step", cronSchedule("0 0 9 ? * MON-FRI/2")), 0);
    add(trigger("corrected/gap", cronSchedule("0 30 2 * * ?").inTimeZone(BERLIN)).startAt(date("2044-03-24T00:00:00Z")), 0);
    add(trigger("corrected/drift", every(1, IntervalUnit.MONTH)).startAt(date("2044-01-31T09:00:00Z")), 2);

    add(trigger("paused/alone", every(HOUR, -1)), 0);
    Driver.scheduler.pauseTrigger(TriggerKey.triggerKey("alone", "paused"));
    Driver.scheduler.pauseTriggers(GroupMatcher.triggerGroupEquals("resting"));
    add(trigger("resting/member", every(HOUR, -1)), 0);

    OperableTrigger custom = new CustomTrigger();
    custom.setKey(TriggerKey.triggerKey("custom", "refused"));
    custom.setJobKey(JobKey.jobKey("plain", "jobs"));
    custom.setStartTime(START);
    custom.computeFirstFireTime(null);
    Driver.store.storeTrigger(custom, false);
    add(trigger("refused/calendar", every(HOUR, -1)).modifiedByCalendar("custom"), 0);
    add(trigger("refused/" + "ü".repeat(100), every(HOUR, -1)), 0);
    add(trigger("refused/a/b", every(HOUR, -1)), 0);
    add(trigger("refused/a", every(HOUR, -1)).withIdentity("b", "refused/a"), 0);
  }

  static class CustomTrigger extends SimpleTriggerImpl {
    public boolean hasAdditionalProperties() { return true; }
  }

  static class CustomCalendar extends BaseCalendar {}

  static void storeJobs() throws SchedulerException {
    add(job("plain", Jobs.Plain.class));
    add(job("stateful", Jobs.Stateful.class).requestRecovery().withDescription("Keeps count"));
    JobDataMap data = new JobDataMap();
    data.put("text", "the job's");
    data.put("a key: é=", " \u00fc\u20ac \ud83d\ude00 ${x} \\ud83d\\ude00 #!\n\t\u0000");
    data.put("empty", "");
    if (!Driver.PROPERTIES) {
      data.putAll(Map.of("int", -7, "long", Long.MAX_VALUE, "short", (short) -2, "byte", (byte) -1, "float", 0.1f, "double", 2.5e-9,
          "bool", true, "char", 'é', "decimal", new BigDecimal("-12.50"), "big", BigInteger.TEN.pow(20)));
      data.put("null", (Object) null);
      JobDataMap objects = new JobDataMap(Map.of("list", new ArrayList<>(List.of(1))));
      add(job("objects", Jobs.Plain.class).usingJobData(objects));
      add(trigger("refused/job", every(HOUR, -1)).forJob("objects", "jobs"), 0);
    }
    add(job("data", Jobs.Plain.class).usingJobData(data));
  }

  static <C extends BaseCalendar> C add(String name, C calendar) throws SchedulerException {
    Driver.scheduler.addCalendar(name, calendar, false, false);
    return calendar;
  }

  static void storeCalendars() throws Exception {
    WeeklyCalendar weekends = add("weekends", new WeeklyCalendar());
    AnnualCalendar annual = new AnnualCalendar(BERLIN);
    annual.setDayExcluded(new GregorianCalendar(2001, java.util.Calendar.JANUARY, 14), true);
    add("annual", annual);
    MonthlyCalendar monthly = new MonthlyCalendar(zone("UTC"));
    for (int day : new int[] {1, 13, 31}) monthly.setDayExcluded(day, true);
    add("monthly", monthly);
    HolidayCalendar holidays = new HolidayCalendar(BERLIN);
    holidays.addExcludedDate(date("2044-01-12T23:30:00Z"));
    holidays.addExcludedDate(date("2044-01-18T12:00:00Z"));
    add("holidays", holidays);
    HolidayCalendar chain = (HolidayCalendar) holidays.clone();
    chain.setBaseCalendar(weekends);
    add("chain", chain);
    add("empty", new HolidayCalendar(BERLIN));
    add("lunch", new DailyCalendar("06:15", "08:15:00:001"));
    DailyCalendar office = new DailyCalendar("09:15", "13:00");
    office.setInvertTimeRange(true);
    office.setTimeZone(zone("Asia/Tokyo"));
    add("office", office);
    add("cron", new CronCalendar(null, "* 15 10,12 ? * *", BERLIN));
    add("custom", new CustomCalendar());
  }

  /** Stores seeded triggers of every type, each with a job of its own. */
  static void storeRandom(int n) throws Exception {
    Random random = new Random(1);
    String[] zones = {"UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata", "Australia/Sydney"};
    String[] days = {"* * ?", "L * ?", "? * MON,THU", "? * 2L", "1/9 * ?", "? JAN-JUN 4#2"};
    Map<JobDetail, Set<? extends Trigger>> batch = new HashMap<>();
    for (int i = 0; i < n; i++) {
      TimeZone zone = zone(zones[random.nextInt(zones.length)]);
      ScheduleBuilder<?> schedule = switch (i % 4) {
        case 0 -> every(1 + random.nextInt(100_000_000), random.nextInt(15) - 1);
        case 1 -> cronSchedule(random.nextInt(60) + " " + random.nextInt(60) + " " + random.nextInt(24) + " " + days[random.nextInt(days.length)]).inTimeZone(zone);
        case 2 -> every(1 + random.nextInt(5), IntervalUnit.values()[1 + random.nextInt(7)]).inTimeZone(zone);
        default -> office().withIntervalInMinutes(1 + random.nextInt(300)).onDaysOfTheWeek(1 + random.nextInt(3), 4 + random.nextInt(4));
      };
      JobDetail job = job("random-" + i, Jobs.Plain.class).usingJobData("n", "" + i).build();
      Date start = new Date(START.getTime() + 1000L * random.nextInt(30_000_000));
      batch.put(job, Set.of(trigger("random/" + i, schedule).forJob(job).startAt(start).build()));
      if (batch.size() == 1000 || i == n - 1) {
        Driver.scheduler.scheduleJobs(batch, false);
        batch.clear();
      }
    }
  }

  /** Stores triggers that fire as soon as the scheduler starts, or for "later" once it is resumed. */
  static void storeLive() throws Exception {
    Date now = new Date();
    add(job("plain", Jobs.Plain.class));
    add(job("later", Jobs.Plain.class).storeDurably(false));
    add(job("recovered", Jobs.Endless.class).requestRecovery());
    add(job("lost", Jobs.Endless.class));
    add(trigger("live/tick", every(500, -1).withMisfireHandlingInstructionIgnoreMisfires()).startAt(now), 0);
    add(trigger("live/later", simpleSchedule()).forJob("later", "jobs").startAt(now), 0);
    add(trigger("live/paused", every(500, -1)).startAt(now), 0);
    add(trigger("live/recovered", simpleSchedule()).forJob("recovered", "jobs").usingJobData("n", "1").startAt(now), 0);
    add(trigger("live/lost", every(24 * HOUR, -1)).forJob("lost", "jobs").startAt(now), 0);
    for (String name : List.of("later", "paused")) Driver.scheduler.pauseTrigger(TriggerKey.triggerKey(name, "live"));
  }
}
