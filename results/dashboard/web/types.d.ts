// What the server sends (docs/reference/api.md), and what the libraries provide. For the type checker only.

type Figure = number | null;
type Settings = Record<string, string | number | boolean> | null;
type Child = Node | string | number | false | null | undefined | Child[];
type Row = Record<string, unknown>;

interface Identity {
  suite: string;
  case: string;
  rival: string | null;
  params: Settings;
  flags: string | null;
  passes: Settings;
  backend: string | null;
  arch: string;
  variant: string;
  toolchain?: string | null;
}

interface Place {
  run: number;
  position: number;
}

interface Figures {
  status: string;
  expected?: boolean | null;
  registers: Figure;
  spill_bytes?: Figure;
  spill_stores?: Figure;
  spill_loads?: Figure;
  stack_bytes: Figure;
  shared_bytes: Figure;
  occupancy: Figure;
  time_us: Figure;
  resources_from: string | null;
  time_from: string | null;
}

interface Rates {
  bytes: Figure;
  flops: Figure;
  gb_per_s: Figure;
  tflop_per_s: Figure;
  peak_gb_per_s: Figure;
  peak_tflop_per_s: Figure;
  share_of_peak: Figure;
}

interface Commit {
  commit?: string | null;
  subject?: string | null;
  commit_url?: string | null;
  dirty?: boolean;
}

interface Brief extends Identity, Figures {
  rates?: Rates | null;
  position: number;
  baseline: string | null;
  baseline_time_us: Figure;
  code_bytes: Figure;
  cost?: Figure;
}

interface Result extends Brief, Place, Row {
  sizes: Settings;
  device: string | null;
  samples_us: number[] | null;
  remarks: string[] | null;
  message: string | null;
  warning: string | null;
  fault: { kind: string | null; line: Figure } | null;
  source: string | null;
  ptx_hash: string | null;
}

interface ResultView {
  run: Run;
  result: Result;
  sources: Source[];
  previous: Result | null;
  previous_sources: Source[];
}

interface MachineCode {
  problem?: string;
  files: string[];
  places: [number, number][][];
  shapes: string[];
  instructions: [number, string, number, number, string | null, string | null, number][];
}

interface Run extends Commit {
  run: number;
  label: string | null;
  kind: string;
  state: string;
  branch: string | null;
  command: string | null;
  started_at: string;
  finished_at: string | null;
  total: number;
  done: number;
  failed: number;
  not_run: number;
  message: string | null;
  verdict?: string | null;
  suites?: string[] | null;
  toolchains?: string[] | null;
  queues?: { needs: string; waiting: number; leased: number; gives_up_in_seconds: Figure }[];
}

interface Cause {
  kind: string;
  file: string | null;
  line: Figure;
  share: Figure;
  message: string;
}

interface Explained extends Commit {
  old_result?: Place | null;
  new_result?: Place | null;
  cause?: string | null;
  causes?: Cause[] | null;
  suspects?: string[] | null;
}

interface Change extends Identity, Explained {
  id: string;
  metric: string;
  old: Figure | string;
  new: Figure | string;
  verdict: string;
  rule: string;
  stage: string | null;
  resources_from: string | null;
  time_from?: string;
  since?: Figure;
  carried?: boolean;
  remeasured_ratio?: Figure;
  accepted?: string | null;
  repair?: { flags: string | null; passes: Settings; value: Figure } | null;
}

/** As the judge reached it. */
interface Judged {
  verdict: "clean" | "regressed" | "incomplete";
  reason: string | null;
  counts: Record<"fine" | "failed" | "regressed" | "accepted" | "skipped" | "not_compared", number>;
}

interface Comparison extends Judged {
  gaps?: { id: string | null; reason: string; accepted: string | null }[];
  unchecked?: number;
  outputs_changed?: (Identity & { warning: string | null })[];
  name?: string;
  winners?: { suite: string; case: string; search: number; still_best: boolean; speedup?: Figure }[];
  summary: Record<string, number>;
  changes: Change[];
  slower_estimates?: Change[];
  missing: (Identity & { reason: string })[];
  added: (Identity & { reason: string })[];
  not_compared: Record<string, number>;
}

interface Compared {
  base: Run | null;
  run: Run | null;
  comparison: Comparison | null;
  alone?: Judged | null;
  nights?: { run: number; name: string; line: string; verdict: string }[];
  latest?: Run | null;
}

interface Kernel extends Identity, Figures, Place {
  at: string;
  branch: string | null;
  lane: string;
  recent: string;
}

interface Basis {
  toolchain: string | null;
  toolchain_version: string | null;
  toolchain_hash: string | null;
  resources_from: string | null;
  device: string | null;
  driver: string | null;
  sizes: string | null;
  timing: string | null;
  time_from: string | null;
}

interface Track extends Identity {
  lane: string;
  points: unknown[][];
  steps: { threads: number; assumed: boolean; limits: [number, number][] } | null;
}

interface Trend {
  columns: string[];
  tracks: Track[];
  bases: Basis[];
  runs: Record<string, Commit & { started_at: string; label: string | null; branch: string | null }>;
  more: boolean;
}

interface Point extends Figures, Place, Basis, Commit {
  track: Track;
  started_at: string;
  label: string | null;
  branch: string | null;
  time_low: Figure;
  time_high: Figure;
  changed: string[] | null;
}

interface Search {
  run: Run;
  results: Brief[];
  objectives: string[];
  effects: { axis: string; best: string; worst: string; estimated_ratio: number }[];
  vars: string[];
  winner: Figure;
  speedup: Figure;
  timed_again: boolean;
}

interface Agent {
  name: string;
  connected: boolean;
  host?: string;
  cores?: number;
  jobs: number;
  results?: number;
  simulates: boolean;
  gpus: { name: string; arch?: string; driver?: string; out_of_service: boolean; problem?: string }[];
  toolchains: { name: string }[];
  tags: string[];
  sandbox_lack?: string;
}

interface Farm {
  agents: Agent[];
  away: Agent[];
  problem: string | null;
  slurm: { max_agents: number; allocations: { id: string; state: string; reason: string }[]; problem?: string } | null;
}

interface Source {
  path: string;
  hash: string;
}

interface Pressure {
  peak?: number;
  files?: Record<string, Record<string, number>>;
  problem?: string;
}

interface View {
  title: string;
  body: Child;
  /** Where the page opens, if not at its top. */
  start?: HTMLElement | null;
  csv?: () => Row[];
  /** Seconds after which a live page is drawn again. */
  refresh?: number;
}

interface Column<T> {
  name: string;
  /** What it is sorted and searched by, and shows unless it has a `cell`. */
  value: (row: T) => string | number | null | undefined;
  cell?: (row: T) => Child;
  numeric?: boolean;
}

// biome-ignore lint/suspicious/noExplicitAny: Debian's Chart.js comes without types
type Untyped = any;
declare const Chart: Untyped;
declare const Diff: {
  diffArrays(
    old: string[],
    latest: string[],
    options: { comparator: (a: string, b: string) => boolean },
  ): { count: number; added?: boolean; removed?: boolean }[];
};

interface Window {
  kfarmAnswer: (entry: [string, unknown]) => void;
}
