import { EsgError } from "../core/errors.ts";

export const MAX_PROGRAM_CHARS = 64_000_000;
export const MAX_STEP_CHARS = 8_000_000;
export const MAX_STEPS = 100_000;
export const MAX_ID_CHARS = 200;
/** How many removed steps keep their identity, in case they come back. */
export const MAX_RETIRED = 1_000;

const USE_A_FILE = "Keep large data in a file, and read it from a step.";
const figure = (count: number): string => count.toLocaleString("en-US");

export function checkProgramSize(chars: number): void {
  if (chars <= MAX_PROGRAM_CHARS) return;
  throw new EsgError(
    "program-too-large",
    `The program has ${figure(chars)} characters, and the limit is ${figure(MAX_PROGRAM_CHARS)}. ${USE_A_FILE}`,
  );
}

export function checkStepSize(id: string, chars: number): void {
  if (chars <= MAX_STEP_CHARS) return;
  throw new EsgError(
    "step-too-large",
    `Step "${id}" has ${figure(chars)} characters, and the limit is ${figure(MAX_STEP_CHARS)}. ${USE_A_FILE}`,
  );
}

export function checkStepCount(count: number): void {
  if (count <= MAX_STEPS) return;
  throw new EsgError(
    "too-many-steps",
    `A program can have at most ${figure(MAX_STEPS)} steps. Join some steps, or divide the program into several.`,
  );
}
