<?xml version="1.0" encoding="UTF-8"?>
<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0">
  <schedule>
    <job>
      <name>café</name>
      <group>jobs</group>
      <description>Grüße &amp; more</description>
      <job-class>Jobs$Stateful</job-class>
      <durability>true</durability>
      <recover>true</recover>
      <job-data-map>
        <entry><key>team</key><value>ops</value></entry>
        <entry><key>limit</key><value> 10 </value></entry>
      </job-data-map>
    </job>
    <job>
      <name>plain</name>
      <job-class>Jobs$Plain</job-class>
    </job>
    <trigger>
      <cron>
        <name>weekdays</name>
        <group>reports</group>
        <job-name>café</job-name>
        <job-group>jobs</job-group>
        <priority>7</priority>
        <job-data-map><entry><key>team</key><value>sales</value></entry></job-data-map>
        <start-time>2044-01-11T08:15:00Z</start-time>
        <misfire-instruction>MISFIRE_INSTRUCTION_DO_NOTHING</misfire-instruction>
        <cron-expression>0 0 9 ? * 2-6</cron-expression>
        <time-zone>Europe/Berlin</time-zone>
      </cron>
    </trigger>
    <trigger>
      <cron>
        <name>nightly</name>
        <job-name>plain</job-name>
        <start-time>2044-01-11T08:15:00</start-time>
        <cron-expression>0 0 4 * * ?</cron-expression>
      </cron>
    </trigger>
    <trigger>
      <simple>
        <name>hourly</name>
        <job-name>plain</job-name>
        <start-time>2044-01-11T08:15:00+01:00</start-time>
        <end-time>2044-01-11T12:15:00+01:00</end-time>
        <repeat-count>-1</repeat-count>
        <repeat-interval>3600000</repeat-interval>
      </simple>
    </trigger>
    <trigger>
      <calendar-interval>
        <name>quarterly</name>
        <job-name>plain</job-name>
        <start-time>2044-01-11T08:15:00</start-time>
        <repeat-interval>3</repeat-interval>
        <repeat-interval-unit>MONTH</repeat-interval-unit>
      </calendar-interval>
    </trigger>
  </schedule>
</job-scheduling-data>
