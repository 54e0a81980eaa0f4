// The parts of the API's answers that pages read. Settings that only pass through forms are left out.

declare namespace Api {
  type Time = string;
  type Sequence = number | bigint;

  interface List<Item> {
    data: Item[];
    iterator: string | null;
    prevIterator?: string | null;
    done: boolean;
  }

  type Capability =
    | "ViewBase"
    | "ViewEndpointSecret"
    | "ManageEndpointSecret"
    | "CreateAttempts"
    | "ManageEndpoint";

  interface Identity {
    scope: "admin" | "metrics" | "portal";
    name: string;
    application: { id: string; name: string } | null;
    capabilities: Capability[];
    limits: PortalLimits | null;
  }

  interface PortalLimits {
    maxEndpoints: number;
    minRetrySeconds: number;
    maxConcurrency: number;
    maxTimeoutSeconds: number;
    maxTasks: number;
  }

  interface Token {
    id: string;
    name: string;
    scope: "admin" | "metrics";
    createdAt: Time;
    expiresAt: Time | null;
  }

  interface Owner {
    id: string;
    name: string;
    kind: "application" | "source" | "notices";
  }

  interface Application {
    id: string;
    uid: string | null;
    name: string;
    createdAt: Time;
  }

  interface EventType {
    name: string;
    description: string;
    archived: boolean;
    deprecated: boolean;
    enforceSchema: boolean;
    groupName: string | null;
    schemas: Record<string, { examples?: unknown[] }> | null;
  }

  interface EndpointName {
    id: string;
    url: string;
    description: string;
  }

  interface Endpoint extends EndpointName {
    disabled: boolean;
    eventTypes: string[] | null;
    withheldHeaders?: string[];
    createdAt: Time;
  }

  type State = "healthy" | "throttled" | "open" | "probing" | "recovering" | "paused" | "disabled";

  interface Backlog {
    backlog: number;
    oldestPendingAt: Time | null;
    blockedKeys: number;
  }

  interface Health extends Backlog {
    state: State;
    reason: string | null;
    since: Time | null;
    nextAttemptAt: Time | null;
  }

  interface Overview extends Backlog {
    endpoints: number;
    attention: { owner: Owner; endpoint: EndpointName; health: Health }[];
  }

  interface Counts {
    succeeded: number;
    failed: number;
    exhausted: number;
    latencyMs: { p50: number; p95: number } | null;
  }

  interface Activity {
    total: Counts;
    points: (Counts & { at: Time })[];
  }

  interface BlockedKey {
    key: string;
    sequence: Sequence;
    msgId: string;
    waiting: number;
  }

  interface Task {
    id: string;
    task: string;
    status: "running" | "finished" | "failed";
    data: { examined: number; affected: number; reached: Time | null; error: string | null };
    updatedAt: Time;
  }

  interface Estimate {
    least: number;
    expected: number;
    most: number | null;
  }

  interface RetrySchedule {
    waits: { retry: number; leastSeconds: number; mostSeconds: number }[];
    lastWaitRepeats: boolean;
    lastAttemptSeconds: Estimate;
    firstHourRequests: Estimate;
  }

  type Status = "success" | "pending" | "fail" | "canceled";

  interface Message {
    id: string;
    eventId: string | null;
    origin?: string;
    eventType: string;
    channels: string[] | null;
    tags: string[] | null;
    key: string | null;
    sequence: Sequence | null;
    timestamp: Time;
    deliverAt: Time | null;
    expiresAt: Time | null;
    problem?: { reason: string; detail: string; sameBodyAs?: string } | null;
    headers?: Record<string, string>;
  }

  interface FoundMessage extends Message {
    owner: Owner;
    deliveries: Record<Status, number>;
  }

  interface Delivery extends Message {
    statusText: Status;
    reason: string | null;
    attempts: number;
    nextAttempt: Time | null;
  }

  interface Attempt {
    id: string;
    msgId: string;
    url: string;
    timestamp: Time;
    statusText: Status;
    triggerType: 0 | 1;
    responseStatusCode: number;
    errorKind: "blocked" | "dns" | "connect" | "tls" | "timeout" | "network" | null;
    responseDurationMs: number;
    response: string;
    msg?: Message;
  }

  type Remedy = "resend" | "cancel" | "skip" | "resume" | "enable";

  interface Standing {
    endpoint: EndpointName | null;
    endpointId: string;
    statusText: Status;
    explanation: string;
    attempts: number;
    nextAttemptAt: Time | null;
    node: string | null;
    waitingFor: string | null;
    actions: Remedy[];
  }

  interface Explanation {
    message: Message;
    summary: string;
    fanningOut: boolean;
    deliveries: Standing[];
    done: boolean;
  }

  interface Diagnosis {
    version: string;
    database: { kind: "sqlite" | "postgresql"; roundTripMs: number };
    clockSkewSeconds: number;
    stuck: Record<"overdueLanes" | "stalledTasks" | "overdueEmails", number>;
    nodes: {
      id: string;
      version: string;
      startedAt: Time;
      lastSeenAt: Time;
      state: "live" | "leaving" | "late";
      lanes: number;
      self: boolean;
    }[];
  }

  interface Source extends Application {
    type: string;
    verify?: { provider: string } | null;
    queue?: string | null;
    ingestUrl: string;
    verified: boolean;
    previousSecretsExpireAt: Time[];
    refused: number;
    duplicates: number;
  }

  interface Refusal {
    id: string;
    timestamp: Time;
    reason: string;
    detail: string;
  }

  interface Duplicate {
    id: string;
    timestamp: Time;
    eventType: string;
    msgId: string;
    headers: Record<string, string>;
  }

  interface Gap {
    /** In an inbox. */
    source?: string;
    key: string;
    origin: string | null;
    awaited: Sequence;
    /** In a source. */
    waiting?: number;
    next: Sequence;
    since: Time;
  }

  interface MailboxBacklog {
    pending: number;
    retrying: number;
    blocked: number;
    parked: number;
    lagSeconds: number;
  }

  interface MailboxStatus {
    capped: boolean;
    id: string | null;
    server: string | null;
    outbox: MailboxBacklog;
    sources: (MailboxBacklog & { source: string; ordering: string; gaps: number })[];
    requests: { waiting: number; overdue: number };
  }

  interface Mailbox {
    name: string;
    status: MailboxStatus | null;
    error: string | null;
    boundElsewhere: boolean;
  }

  interface MailboxRow {
    /** In an inbox. */
    origin?: string | null;
    id: number;
    app?: string;
    source?: string;
    eventId: string;
    eventType: string;
    key: string | null;
    attempts: number;
    error: string | null;
    createdAt: Time;
    dueAt: Time | null;
  }

  interface OverdueRequest {
    id: string;
    app: string;
    eventType: string;
    replyTo: string;
    deadline: Time;
    timedOut: boolean;
  }
}
