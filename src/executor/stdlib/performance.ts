import { host, invalidType } from "./native.ts";

type Moment = string | number | undefined;
interface MeasureOptions {
  start?: Moment;
  end?: Moment;
  duration?: number;
  detail?: unknown;
}

export class PerformanceEntry {
  readonly name: string;
  readonly entryType: string;
  readonly startTime: number;
  readonly duration: number;
  readonly detail: unknown;

  constructor(name: string, entryType: string, startTime: number, duration: number, detail: unknown) {
    this.name = `${name}`;
    this.entryType = entryType;
    this.startTime = startTime;
    this.duration = duration;
    this.detail = detail ?? null;
  }
  toJSON(): object {
    return { ...this };
  }
}

export class PerformanceMark extends PerformanceEntry {
  constructor(name: string, options?: { startTime?: number; detail?: unknown }) {
    super(name, "mark", options?.startTime ?? host.stopwatch(), 0, options?.detail);
  }
}

export class PerformanceMeasure extends PerformanceEntry {}

/** The program's own marks and measures. */
let entries: PerformanceEntry[] = [];

function add<Entry extends PerformanceEntry>(entry: Entry): Entry {
  entries.push(entry);
  return entry;
}

function find(type: string | undefined, name?: string): PerformanceEntry[] {
  return entries
    .filter((entry) => entry.entryType === (type ?? entry.entryType) && entry.name === (name ?? entry.name))
    .sort((a, b) => a.startTime - b.startTime);
}

function clear(type: string, name: string | undefined): void {
  const cleared = new Set(find(type, name));
  if (cleared.size > 0) entries = entries.filter((entry) => !cleared.has(entry));
}

function timeOf(moment: Moment): number | undefined {
  if (typeof moment !== "string") return moment;
  const mark = entries.findLast(({ entryType, name }) => entryType === "mark" && name === moment);
  if (!mark) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return mark.startTime;
}

function measure(name: string, from?: string | MeasureOptions, to?: string): PerformanceMeasure {
  if (typeof name !== "string") throw invalidType("name", "of type string", name);
  const { start, end = to, duration, detail }: MeasureOptions = typeof from === "object" ? from : { start: from };
  const given = timeOf(start);
  const ended = timeOf(end) ?? (given !== undefined && duration !== undefined ? given + duration : host.stopwatch());
  const started = given ?? (duration === undefined ? 0 : ended - duration);
  return add(new PerformanceMeasure(name, "measure", started, ended - started, detail));
}

/** Its origin is the epoch, since the start of a process would differ after a restart. */
export const performance: object = {
  timeOrigin: 0,
  now: (): number => host.stopwatch(),
  mark: (name: string, options?: object): PerformanceMark => add(new PerformanceMark(name, options)),
  measure,
  getEntries: (): PerformanceEntry[] => find(undefined),
  getEntriesByName: (name: string, type?: string): PerformanceEntry[] => find(type, name),
  getEntriesByType: (type: string): PerformanceEntry[] => find(type),
  clearMarks: (name?: string): void => clear("mark", name),
  clearMeasures: (name?: string): void => clear("measure", name),
};
