import org.quartz.*;

/** The job classes. Each says on standard output which slot it has started. */
public class Jobs {
  public static class Plain implements Job {
    public void execute(JobExecutionContext context) {
      TriggerKey key = context.getTrigger().getKey();
      Driver.out.println("fired\t" + key.getGroup() + "/" + key.getName() + "\t" + context.getScheduledFireTime().getTime());
    }
  }

  @DisallowConcurrentExecution
  @PersistJobDataAfterExecution
  public static class Stateful extends Plain {}

  @DisallowConcurrentExecution
  public static class Endless extends Plain {
    public void execute(JobExecutionContext context) {
      super.execute(context);
      while (true) java.util.concurrent.locks.LockSupport.park();
    }
  }
}
