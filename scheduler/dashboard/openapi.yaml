openapi: 3.0.3
info:
  title: Quartzite
  version: "1"
  description: |
    The abilities of a Quartzite client. A viewer may use GET; everything else needs an operator.

    Times are RFC 3339, and durations are text such as "1h30m" or "3d". Empty fields are left out of replies, and
    later releases may add fields. An unknown field or parameter in a request is refused. A body may have 4 MiB.

    A key is one path segment, percent-encoded, as in /triggers/reports%2Fmonthly. For the keys ".", ".."
    and "/", or behind a proxy that decodes paths, write the segment as "-" and add ?key=KEY.
servers:
  - url: .
    description: The folder that this file is served from.
security:
  - token: []
paths:
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: Get this file
      responses:
        "200": {description: OK, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /status:
    get:
      operationId: getStatus
      summary: Get the state of the cluster
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}
  /activity:
    get:
      operationId: getActivity
      summary: Count attempts by the minute, oldest first
      parameters:
        - {name: minutes, in: query, schema: {type: integer, minimum: 1, maximum: 1440, default: 60}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ActivityList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /upcoming:
    get:
      operationId: listUpcoming
      summary: List the triggers that fire next, soonest first
      parameters:
        - {name: by, in: query, schema: {type: string, format: date-time}, description: "A day from now by default."}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/TriggerList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /preview:
    get:
      operationId: previewSchedule
      summary: Describe a schedule and list its slots, storing nothing
      parameters:
        - {name: schedule, in: query, required: true, schema: {type: string}}
        - {name: zone, in: query, schema: {type: string}}
        - {name: start, in: query, schema: {type: string}, description: "In the zone, unless it has an offset."}
        - {name: end, in: query, schema: {type: string}}
        - {name: calendar, in: query, schema: {type: string}}
        - {name: trigger, in: query, schema: {type: string}, description: "A stored trigger, whose own slots are given if the rest matches it."}
        - {name: after, in: query, schema: {type: string, format: date-time}, description: "When the trigger would be stored. Now by default."}
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 8}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /diff:
    post:
      operationId: diffManifest
      summary: List what a manifest would change, changing nothing
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Manifest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ChangeList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /triggers:
    get:
      operationId: listTriggers
      summary: List triggers by key
      parameters:
        - {$ref: "#/components/parameters/Prefix"}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
        - {name: job, in: query, schema: {type: string}}
        - {name: calendar, in: query, schema: {type: string}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/TriggerState"}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/TriggerList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createTriggers
      summary: Create one trigger or several, all or none
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/OneOrManyTriggers"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTriggers
      summary: Delete the triggers that have a prefix
      parameters:
        - {name: prefix, in: query, required: true, schema: {type: string, minLength: 1}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Deleted"}}}}
        default: {$ref: "#/components/responses/Error"}
  /triggers/{key}:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: getTrigger
      summary: Get a trigger
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Trigger"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putTrigger
      summary: Store a trigger; with a version, only over that version
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Trigger"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTrigger
      summary: Delete a trigger
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/StillOpen"}}}}
        default: {$ref: "#/components/responses/Error"}
  /triggers/{key}/explain:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: explainTrigger
      summary: Say why a trigger is or is not firing
      parameters:
        - {name: at, in: query, schema: {type: string, format: date-time}, description: "Explain the last slot at or before this time instead."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /triggers/{key}/preview:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: previewTrigger
      summary: List a trigger's next slots
      parameters:
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 8}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/TimeList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /triggers/{key}/pause:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: pauseTrigger
      summary: Pause a trigger
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/PauseOptions"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/StillOpen"}}}}
        default: {$ref: "#/components/responses/Error"}
  /triggers/{key}/resume:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: resumeTrigger
      summary: Resume a trigger
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ResumeOptions"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /triggers/{key}/fire:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: fireTrigger
      summary: Fire a trigger now
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/FireOptions"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Fired"}}}}
        default: {$ref: "#/components/responses/Error"}
  /triggers/{key}/backfill:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: backfillTrigger
      summary: Fire past slots, oldest first
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/BackfillOptions"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/FireIDList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs:
    get:
      operationId: listJobs
      summary: List jobs by key
      parameters:
        - {$ref: "#/components/parameters/Prefix"}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
        - {name: kind, in: query, schema: {type: string}}
        - {name: manifest, in: query, schema: {type: string}}
        - {name: declared, in: query, schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/JobList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createJobs
      summary: Create one job or several, all or none
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/OneOrManyJobs"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteJobs
      summary: Delete the jobs that have a prefix
      parameters:
        - {name: prefix, in: query, required: true, schema: {type: string, minLength: 1}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Deleted"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{key}:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: getJob
      summary: Get a job
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putJob
      summary: Store a job; with a version, only over that version
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteJob
      summary: Delete a job with its triggers and state
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/StillOpen"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{key}/pause:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: pauseJob
      summary: Pause a job
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/PauseOptions"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/StillOpen"}}}}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{key}/resume:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: resumeJob
      summary: Resume a job
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ResumeOptions"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /jobs/{key}/fire:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: fireJob
      summary: Fire a job now
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/FireOptions"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Fired"}}}}
        default: {$ref: "#/components/responses/Error"}
  /groups:
    get:
      operationId: listPausedGroups
      summary: List the paused groups
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/PauseList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /groups/pause:
    post:
      operationId: pauseGroup
      summary: Pause the keys that have a prefix, or all
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/GroupPause"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/StillOpen"}}}}
        default: {$ref: "#/components/responses/Error"}
  /groups/resume:
    post:
      operationId: resumeGroup
      summary: End the pause of exactly this prefix, or of all
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/GroupResume"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /calendars:
    get:
      operationId: listCalendars
      summary: List calendars by name
      parameters:
        - {$ref: "#/components/parameters/Prefix"}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/CalendarList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /calendars/{key}:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: getCalendar
      summary: Get a calendar
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Calendar"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putCalendar
      summary: Store a calendar, and move the triggers that use it
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Calendar"}}}}
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteCalendar
      summary: Delete a calendar that no trigger uses
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /runs:
    get:
      operationId: listRuns
      summary: List the open runs, then the history, newest first
      parameters:
        - {$ref: "#/components/parameters/Prefix"}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
        - {name: job, in: query, schema: {type: string}}
        - {name: trigger, in: query, schema: {type: string}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: node, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/RunState"}}, description: "May be repeated."}
        - {name: from, in: query, schema: {type: string, format: date-time}, description: "The earliest end."}
        - {name: to, in: query, schema: {type: string, format: date-time}, description: "The latest end. It leaves out open runs."}
        - {name: oldest_first, in: query, schema: {type: boolean}, description: "List only the history, oldest first."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RunList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /runs/{key}:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: listAttempts
      summary: List a firing's attempts, oldest first
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RunList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /runs/{key}/wait:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: waitForRun
      summary: Get a firing's last attempt once it has ended, or as it stands when the time is up
      parameters:
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 25, default: 25}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
        default: {$ref: "#/components/responses/Error"}
  /runs/{key}/retry:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: retryRun
      summary: Run again a firing that ended without success
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /runs/{key}/cancel:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: cancelRun
      summary: Cancel an open firing
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /runs/{key}/abandon:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: abandonRun
      summary: End an open firing without waiting for its handler
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /misfires:
    get:
      operationId: listMisfires
      summary: List misfires, the most recently recorded first
      parameters:
        - {$ref: "#/components/parameters/Prefix"}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
        - {name: job, in: query, schema: {type: string}}
        - {name: trigger, in: query, schema: {type: string}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: reason, in: query, schema: {$ref: "#/components/schemas/MisfireReason"}}
        - {name: from, in: query, schema: {type: string, format: date-time}}
        - {name: to, in: query, schema: {type: string, format: date-time}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/MisfireList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /misfires/{key}:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: getMisfire
      summary: Get a misfire
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Misfire"}}}}
        default: {$ref: "#/components/responses/Error"}
  /nodes:
    get:
      operationId: listNodes
      summary: List nodes
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /nodes/{key}:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: getNode
      summary: Get a node
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}
        default: {$ref: "#/components/responses/Error"}
  /nodes/{key}/standby:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: standbyNode
      summary: Make a node take no new work
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /nodes/{key}/resume:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: resumeNode
      summary: End a node's standby
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /locks:
    get:
      operationId: listLocks
      summary: List the locks in use
      parameters:
        - {$ref: "#/components/parameters/Prefix"}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LockList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /locks/{key}:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    get:
      operationId: getLock
      summary: Get a lock that is in use
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Lock"}}}}
        default: {$ref: "#/components/responses/Error"}
  /locks/{key}/release:
    parameters: [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/KeyInQuery"}]
    post:
      operationId: releaseLock
      summary: Take a lock from its holder
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Unless the application authorises requests in its own way.}
  parameters:
    Key: {name: key, in: path, required: true, schema: {type: string}, description: "A key, name, id or fire id."}
    KeyInQuery: {name: key, in: query, schema: {type: string}, description: 'The key, if the path has "-" in its place.'}
    Prefix: {name: prefix, in: query, schema: {type: string}}
    After: {name: after, in: query, schema: {type: string}, description: The previous page's "next".}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
  responses:
    Error:
      description: |
        By code: invalid 400, unauthorized 401, forbidden 403, not-found 404, method-not-allowed 405, exists,
        conflict, declared and in-use 409, too-large 413, never-fires 422, internal 500, unavailable 503, timeout 504.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Duration: {type: string, example: 1h30m}
    Args: {description: "Any JSON, of up to 1 MiB.", nullable: true}
    TriggerState: {type: string, enum: [active, waiting, paused, ended, retired, broken]}
    RunState:
      type: string
      enum: [waiting, running, stuck, succeeded, failed, lost, abandoned, cancelled, vetoed, skipped, retried, recovered, snoozed, handed-back]
    MisfireReason: {type: string, enum: [late, overlap, paused, changed, deleted, join]}
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [invalid, unauthorized, forbidden, not-found, method-not-allowed, exists, conflict, declared, in-use, too-large, never-fires, internal, unavailable, timeout]}
        message: {type: string}
    Trigger:
      type: object
      required: [schedule]
      properties:
        key: {type: string, description: "If it is left out, the path's or the enclosing job's."}
        job: {type: string}
        kind: {type: string, description: "Without a job, the trigger fires this kind's default job."}
        args: {$ref: "#/components/schemas/Args"}
        description: {type: string}
        schedule: {type: string, example: "0 30 2 L * ? in Europe/Berlin"}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        calendar: {type: string}
        jitter: {$ref: "#/components/schemas/Duration"}
        priority: {type: integer, format: int32}
        misfire: {type: string, example: fire-last 3}
        misfire_threshold: {$ref: "#/components/schemas/Duration"}
        version: {type: integer, format: int64}
        status: {$ref: "#/components/schemas/TriggerStatus"}
    TriggerStatus:
      type: object
      required: [state]
      properties:
        state: {$ref: "#/components/schemas/TriggerState"}
        next: {type: string, format: date-time}
        last: {type: string, format: date-time}
        manifest: {type: string}
        pause: {$ref: "#/components/schemas/Pause"}
        problem: {type: string}
    Job:
      type: object
      required: [kind]
      properties:
        key: {type: string, description: "If it is left out, the path's."}
        kind: {type: string}
        args: {$ref: "#/components/schemas/Args"}
        options: {$ref: "#/components/schemas/JobOptions"}
        triggers: {type: array, items: {$ref: "#/components/schemas/Trigger"}, description: "Stored with the job, and not read back with it."}
        version: {type: integer, format: int64}
        status: {$ref: "#/components/schemas/JobStatus"}
    JobOptions:
      type: object
      properties:
        description: {type: string}
        overlap: {type: string, enum: [wait, skip, replace, allow]}
        limit: {type: integer}
        timeout: {$ref: "#/components/schemas/Duration"}
        max_attempts: {type: integer}
        backoff: {$ref: "#/components/schemas/Duration"}
        max_backoff: {$ref: "#/components/schemas/Duration"}
        at_most_once: {type: boolean}
        patience: {$ref: "#/components/schemas/Duration"}
        shards: {type: integer}
        broadcast: {type: boolean}
        labels: {type: array, items: {type: string}}
        sticky: {type: boolean}
        sticky_key: {type: string}
        after: {type: array, items: {type: string}}
        "on": {type: string, enum: [success, failure, end]}
        join_timeout: {$ref: "#/components/schemas/Duration"}
    JobStatus:
      type: object
      properties:
        manifest: {type: string}
        retired: {type: boolean}
        pause: {$ref: "#/components/schemas/Pause"}
        problem: {type: string}
    Pause:
      type: object
      required: [subject, key, at]
      properties:
        subject: {type: string, enum: [trigger, job, group]}
        key: {type: string}
        at: {type: string, format: date-time}
        reason: {type: string}
    Calendar:
      type: object
      required: [calendar]
      properties:
        name: {type: string}
        calendar: {type: string, example: "weekly SAT,SUN in Europe/Berlin"}
        updated: {type: string, format: date-time}
        manifest: {type: string}
        problem: {type: string}
    Run:
      type: object
      required: [fire_id, state, kind, origin, attempt, scheduled_at, due_at]
      properties:
        fire_id: {type: string}
        state: {$ref: "#/components/schemas/RunState"}
        kind: {type: string}
        job: {type: string}
        trigger: {type: string}
        origin: {type: string, enum: [schedule, manual, backfill, follow-up]}
        parent: {type: string}
        shard: {type: integer}
        shards: {type: integer}
        attempt: {type: integer}
        token: {type: integer, format: int64}
        node: {type: string}
        scheduled_at: {type: string, format: date-time}
        due_at: {type: string, format: date-time}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        note: {type: string}
        error: {type: string}
        stack: {type: string}
        log: {type: string}
        args: {$ref: "#/components/schemas/Args"}
    Misfire:
      type: object
      required: [id, kind, first, last, count, reason, recorded_at]
      properties:
        id: {type: string}
        kind: {type: string}
        job: {type: string}
        trigger: {type: string}
        first: {type: string, format: date-time}
        last: {type: string, format: date-time}
        count: {type: integer, format: int64}
        reason: {$ref: "#/components/schemas/MisfireReason"}
        detail: {type: string}
        recorded_at: {type: string, format: date-time}
    Node:
      type: object
      required: [id, name, state, workers, busy, started_at, checked_in_at]
      properties:
        id: {type: string}
        name: {type: string}
        state: {type: string, enum: [running, standby, draining, cut-off, dead]}
        kinds: {type: array, items: {type: string}}
        labels: {type: array, items: {type: string}}
        workers: {type: integer}
        busy: {type: integer}
        stuck: {type: integer}
        manifest: {type: string}
        manifest_hash: {type: string}
        started_at: {type: string, format: date-time}
        checked_in_at: {type: string, format: date-time}
    Lock:
      type: object
      required: [name]
      properties:
        name: {type: string}
        holder: {type: string}
        token: {type: integer, format: int64}
        since: {type: string, format: date-time}
        renewed_at: {type: string, format: date-time}
        held_until: {type: string, format: date-time}
        waiters: {type: array, items: {type: string}}
    Status:
      type: object
      required: [now, healthy, nodes]
      properties:
        now: {type: string, format: date-time}
        healthy: {type: boolean}
        problems: {type: array, items: {type: string}}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        overdue: {$ref: "#/components/schemas/Overdue"}
        paused_groups: {type: array, items: {$ref: "#/components/schemas/Pause"}}
        misfires: {type: array, items: {$ref: "#/components/schemas/Misfire"}}
        failures: {type: array, items: {$ref: "#/components/schemas/Run"}}
    Overdue:
      type: object
      required: [kind, since, why]
      properties:
        kind: {type: string}
        job: {type: string}
        trigger: {type: string}
        fire_id: {type: string}
        since: {type: string, format: date-time}
        why: {type: string}
    Activity:
      type: object
      required: [minute, succeeded, failed, other, late_p50, late_p99]
      properties:
        minute: {type: string, format: date-time}
        succeeded: {type: integer, format: int64}
        failed: {type: integer, format: int64}
        other: {type: integer, format: int64}
        late_p50: {$ref: "#/components/schemas/Duration"}
        late_p99: {$ref: "#/components/schemas/Duration"}
    Explanation:
      type: object
      required: [cause, text]
      properties:
        cause: {type: string}
        text: {type: string}
        fix: {type: array, items: {type: string}, description: "The arguments of the quartzctl command that helps."}
    Preview:
      type: object
      required: [schedule, description, slots]
      properties:
        schedule: {type: string, description: "Its stored text."}
        description: {type: string}
        slots: {type: array, items: {type: string, format: date-time}}
    Manifest:
      type: object
      required: [name]
      properties:
        name: {type: string}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        calendars: {type: object, additionalProperties: {type: string}}
    Change:
      type: object
      required: [subject, action, key]
      properties:
        subject: {type: string}
        action: {type: string}
        key: {type: string}
    PauseOptions:
      type: object
      properties:
        reason: {type: string}
    ResumeOptions:
      type: object
      properties:
        skip_missed: {type: boolean}
    FireOptions:
      type: object
      properties:
        args: {$ref: "#/components/schemas/Args"}
    BackfillOptions:
      type: object
      required: [from, to]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        args: {$ref: "#/components/schemas/Args"}
    GroupPause:
      type: object
      properties:
        prefix: {type: string}
        all: {type: boolean}
        reason: {type: string}
    GroupResume:
      type: object
      properties:
        prefix: {type: string}
        all: {type: boolean}
        skip_missed: {type: boolean}
    StillOpen:
      type: object
      properties:
        open: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "Runs that were already open, and go on."}
    Deleted:
      type: object
      required: [deleted]
      properties:
        deleted: {type: integer}
        open: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "Runs that were already open, and go on."}
    Fired:
      type: object
      required: [fire_id]
      properties:
        fire_id: {type: string}
    OneOrManyTriggers:
      oneOf:
        - {$ref: "#/components/schemas/Trigger"}
        - {type: array, items: {$ref: "#/components/schemas/Trigger"}}
    OneOrManyJobs:
      oneOf:
        - {$ref: "#/components/schemas/Job"}
        - {type: array, items: {$ref: "#/components/schemas/Job"}}
    TriggerList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Trigger"}}
        next: {type: string}
    JobList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next: {type: string}
    CalendarList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Calendar"}}
        next: {type: string}
    RunList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next: {type: string}
    MisfireList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Misfire"}}
        next: {type: string}
    LockList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Lock"}}
        next: {type: string}
    NodeList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Node"}}
    PauseList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Pause"}}
    ActivityList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Activity"}}
    ChangeList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Change"}}
    TimeList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {type: string, format: date-time}}
    FireIDList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {type: string}}
