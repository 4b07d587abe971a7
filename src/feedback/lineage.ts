/** Follows a value backwards across steps. The text says which names feed it; the observed graph says which steps wrote those. */
import type { NodePath } from "@babel/traverse";
import type { BoundInput, Evidence } from "./evidence.ts";
import { flowInto, writersOf } from "./flow.ts";
import type { StatementSite } from "./instrument.ts";
import type { Observation } from "./observer.ts";
import type { Suspect } from "./types.ts";

const MAX_LINKS = 40;

/** The code that computed a value, and the inputs that it used. */
export interface ValueSource {
  stepId: string;
  /** The names that feed it, functions included, nearest first. */
  inputs: BoundInput[];
  through: NodePath[];
}

/** One step's part in a value. */
export interface LineageLink {
  stepId: string;
  name: string;
  role: "made" | "changed" | "defines";
}

export function sourceOf(evidence: Evidence, stepId: string, sites: readonly StatementSite[]): ValueSource {
  const flows = sites.map(({ code, expressions }) => flowInto(code, expressions));
  const names = new Set(flows.flatMap((flow) => flow.names));
  const through = flows.flatMap((flow) => flow.through);
  const own = evidence.code(stepId);
  for (const name of names) {
    const [input] = evidence.inputsOf(stepId, [name]);
    const called = input && evidence.functionOf(input);
    // A function of an earlier step can read a name that this step declares.
    const flow = called
      ? flowInto(called.code, [called.path])
      : !input && own.declarationOf(name)
        ? flowInto(own, writersOf(own, name))
        : undefined;
    for (const each of flow?.names ?? []) names.add(each);
    through.push(...(flow?.through ?? []));
  }
  return { stepId, inputs: evidence.inputsOf(stepId, [...names]), through };
}

export function sourceOfLink(evidence: Evidence, { stepId, name }: LineageLink): ValueSource {
  const code = evidence.code(stepId);
  return sourceOf(evidence, stepId, [{ code, expressions: writersOf(code, name) }]);
}

/** The steps that wrote an input, latest first. */
export function linksOf(evidence: Evidence, input: BoundInput): LineageLink[] {
  const { name, madeBy, changedBy } = input;
  const changes = changedBy
    .filter((stepId) => stepId !== madeBy)
    .map((stepId): LineageLink => ({ stepId, name, role: "changed" }));
  const made: LineageLink = { stepId: madeBy, name, role: evidence.functionOf(input) ? "defines" : "made" };
  return [...changes, made].sort((a, b) => evidence.positionOf(b.stepId) - evidence.positionOf(a.stepId));
}

/** Every step that had a part in the value, nearest first. */
export function lineageOf(evidence: Evidence, inputs: readonly BoundInput[]): LineageLink[] {
  const links = new Map<string, LineageLink>();
  const add = (found: readonly BoundInput[]): void => {
    for (const link of found.flatMap((input) => linksOf(evidence, input)))
      if (links.size < MAX_LINKS) links.set(`${link.name} ${link.stepId}`, link);
  };
  add(inputs);
  for (const link of links.values()) if (link.role !== "defines") add(sourceOfLink(evidence, link).inputs);
  return [...links.values()];
}

export function suspectOf({ stepId, name, role }: LineageLink, detail = ""): Suspect {
  return { stepId, reason: `${role} ${name}${role === "changed" ? " in place" : ""}${detail}` };
}

export function dataOf(evidence: Evidence, { inputs }: ValueSource): BoundInput[] {
  return inputs.filter((input) => !evidence.functionOf(input));
}

export function after(evidence: Evidence, { name, stepId }: LineageLink): Promise<Observation | undefined> {
  return evidence.observe(name, { at: stepId });
}

/** Whether the step derived the value from earlier steps, instead of writing it as a literal or fetching it. */
export function isComputed(evidence: Evidence, link: LineageLink): boolean {
  return link.role !== "made" || sourceOfLink(evidence, link).inputs.length > 0;
}

/** Whether the step took over a name that an earlier step had bound. */
export function isRebinding(evidence: Evidence, { stepId, name, role }: LineageLink): boolean {
  const declares = role !== "changed" && evidence.code(stepId).declarationOf(name) !== undefined;
  return declares && evidence.variablesBefore(stepId).some((variable) => variable.name === name);
}
