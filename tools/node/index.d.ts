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

/** With no url, the package starts a private server, which ends with this process. */
export interface Where {
  /** Of a `tuckbox serve`: http://, https:// or unix:PATH. */
  url?: string;
  token?: string;
  /** The program to start. By default $TUCKBOX_COMMAND, else tuckbox from PATH. */
  command?: string;
}

export type Data = string | Uint8Array;
export type LimitName =
  | "timeout" | "cpuTime" | "compileTimeout" | "output" | "memory" | "disk"
  | "cpus" | "cpuShares" | "pids" | "openFiles" | "ioRead" | "ioWrite";

export interface Limited {
  /** In milliseconds. */
  timeout?: number;
  /** As on the command line: "500ms" or "1G", and a bare number is seconds or MiB. */
  limits?: Partial<Record<LimitName, string | number>>;
}

export interface Streaming {
  /** Gets output as it is written. A promise that it returns is awaited. */
  onStdout?: (text: string) => unknown;
  onStderr?: (text: string) => unknown;
  /** Interrupts the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface Setting extends Limited {
  env?: Readonly<Record<string, string>>;
  workdir?: string;
}

export interface Shape extends Setting, Where {
  image?: string;
  packages?: readonly string[];
  /** none (the default), allow:HOST,... or outbound. */
  net?: string;
  profile?: string;
  writable?: boolean;
  /** Written to the workspace first, by path. */
  files?: Readonly<Record<string, Data>>;
}

/** Runs a program in a sandbox of its own. */
export function run(
  language: string,
  code: Data,
  options?: Shape & Streaming & { args?: readonly string[]; stdin?: Data },
): Promise<RunResult>;

/** Compiles once, and runs each case in a sandbox of its own. The limits are each case's. */
export function batch(
  language: string,
  code: Data,
  cases: readonly { stdin?: Data; args?: readonly string[]; expect?: Data }[],
  options?: Shape & { jobs?: number; failFast?: boolean; signal?: AbortSignal },
): Promise<(RunResult & { case: number; passed?: boolean })[]>;

export interface Evaluation extends RunResult {
  /** What was displayed, then the last expression's value; each by media type, a picture in base64. */
  results: Record<string, string>[];
  /** The last of those as plain text. */
  text?: string;
  exception: { name: string; message: string; traceback: string } | null;
}

/** What a process has written, and once it has ended its verdict. */
export interface Log extends Partial<Omit<RunResult, "status" | "exitCode">> {
  status: RunResult["status"] | "running";
  running: boolean;
  exitCode: number | null;
  stdout: string;
  stderr: string;
  /** The offset for the next call, to get only what is new. */
  logBytes: number;
  droppedBytes: number;
}

export interface Process {
  readonly id: number;
  readonly command: string;
  readonly notices: Notice[];
  /** The last 1M is kept. */
  logs(offset?: number): Promise<Log>;
  /** Passes its output to the callbacks until it has ended. */
  follow(options?: Streaming & { offset?: number }): Promise<Log>;
  /** Until it has ended and its files are saved, or for `timeout` milliseconds. */
  wait(options?: { timeout?: number; signal?: AbortSignal }): Promise<Log>;
  kill(signal?: string | number): Promise<void>;
  send(data: Data, options?: { eof?: boolean }): Promise<void>;
  resize(rows: number, columns: number): Promise<void>;
}

/** A path inside is relative to /workspace. A file appears whole or not at all. */
export interface SandboxFiles {
  write(path: string, data: Data | AsyncIterable<Uint8Array>): Promise<void>;
  read(path: string): Promise<Uint8Array>;
  upload(source: string, path?: string): Promise<void>;
  download(path: string, target: string): Promise<void>;
  files(
    path?: string,
    options?: { recursive?: boolean },
  ): Promise<{ path: string; type: "file" | "directory" | "link" | "other"; size: number }[]>;
  remove(path: string, options?: { recursive?: boolean }): Promise<void>;
}

/** A command that is one string is for bash. */
export interface LiveSandbox extends SandboxFiles {
  readonly name: string;
  /** Those of opening it; each result has its own. */
  readonly notices: Notice[];
  /** What a request to `url` must carry. */
  readonly headers: Record<string, string>;
  /** Runs code in an interpreter that keeps its variables. `context` names one of several. */
  eval(
    code: string,
    options?: Limited & Streaming & { language?: string; context?: string; reset?: boolean },
  ): Promise<Evaluation>;
  exec(command: string | readonly string[], options?: Setting & Streaming & { stdin?: Data }): Promise<RunResult>;
  /** Leaves a command running, with no timeout unless one is given. */
  start(command: string | readonly string[], options?: Setting & { tty?: boolean }): Promise<Process>;
  processes(): Promise<Process[]>;
  /** Adds packages. That takes a new sandbox, which keeps only the files. */
  install(...packages: string[]): Promise<Notice[]>;
  /** Where the host reaches a port inside. */
  url(port: number): Promise<string>;
  /** Removes it; or, if it was given a name, keeps its files. */
  close(): Promise<void>;
}

/** A sandbox whose variables, processes and files last. `language` is eval's, by default python. */
export function openSandbox(options?: Shape & { name?: string; language?: string }): Promise<LiveSandbox>;
