/** What is left out comes from the owner's settings, whose ceilings always hold. */
export interface SandboxOptions {
  defaultTimeoutMs?: number;
  defaultMemoryMB?: number;
  defaultCpuShares?: number;
  /** False turns maxContainerAgeMs off. A run leaves nothing behind either way. */
  autoCleanup?: boolean;
  /** Runs also remove unnamed containers that wrote no files and exited this long ago. */
  maxContainerAgeMs?: number;
  /** The program to start. By default $TUCKBOX_COMMAND, else tuckbox from PATH. */
  command?: string;
}

export interface CommonOptions {
  /** In milliseconds. */
  timeout?: number;
  memoryMB?: number;
  cpuShares?: number;
  /** True by default. False gives the public internet, but not this host or its LAN. */
  networkDisabled?: boolean;
  /** As --pkg takes them, such as "lodash", "requests==2.32.0" or the path of a requirements.txt. */
  packages?: readonly string[];
  args?: readonly string[];
  stdin?: string | Uint8Array;
  env?: Readonly<Record<string, string>>;
  /** Keeps /workspace between the runs that name it. */
  session?: string;
  /** Ends the run, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface RunOptions extends CommonOptions {
  /** python, node, bash, ruby, go, c, cpp, rust, java, or another of their usual names. */
  language: string;
  code: string;
}

export interface RunFileOptions extends CommonOptions {
  /** By default, the one that the file's suffix names. */
  language?: string;
  /** Only this file enters the sandbox. */
  filePath: string;
}

/** What happened that the status does not say, such as a disk that filled. */
export interface Notice {
  kind: "disk" | "pids" | "process_ended" | "restarted" | "network" | "conflict" | "logout";
  /** Ends with the remedy. */
  message: string;
  /** The key of `limits` that was the cause, if one was. */
  limit?: string;
}

export interface RunResult {
  status: "ok" | "exit" | "signal" | "timeout" | "cpu_time" | "memory" | "output" | "disk" | "cancelled" | "compile_error";
  exitCode: number;
  signal: number | null;
  timedOut: boolean;
  truncated: boolean;
  stdout: string;
  stderr: string;
  /** The exact bytes, where they are not UTF-8. */
  stdoutBase64?: string;
  stderrBase64?: string;
  durationMs: number;
  cpuMs: number;
  peakMemoryBytes: number;
  /** The compile step, in a language that has one. */
  compile?: { status: RunResult["status"]; exitCode: number; stderr: string; durationMs: number };
  limits: Record<string, { value: number; by: string }>;
  denied: { kind: "syscall" | "host"; name: string; count: number; allow: string }[];
  notices: Notice[];
  executedOn: string;
}

export interface SandboxEntry {
  kind: "run" | "session" | "container";
  name: string;
  status: "running" | "idle" | "created" | "exited";
  image: string;
  ageMs: number;
  memoryBytes: number;
}

export interface CleanupOptions {
  /** Such as "1h", the default. */
  olderThan?: string;
  /** "exited" by default. */
  status?: SandboxEntry["status"] | "all";
}

export interface Sandbox {
  run(options: RunOptions): Promise<RunResult>;
  runFile(options: RunFileOptions): Promise<RunResult>;
  getStatus(): Promise<{ running: number; total: number; sandboxes: SandboxEntry[] }>;
  /** The images that are of some language. */
  listImages(): Promise<{ language: string; image: string }[]>;
  /** Never deletes a saved workspace. */
  cleanup(options?: CleanupOptions): Promise<{ removed: SandboxEntry[] }>;
}

/** tuckbox could not do what was asked. A program that fails is a result, not an error. */
export class SandboxError extends Error {
  constructor(kind: string, message: string);
  /** Such as invalid, not_found, refused or busy. */
  readonly kind: string;
}

export function createSandbox(options?: SandboxOptions): Sandbox;
