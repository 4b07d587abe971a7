/** The repairs that were tried, as a step's panel shows them. */
import type { TriedPatch } from "../../patch/attempt.ts";
import { listDiff } from "./code.ts";
import { html, type Markup } from "./html.ts";
import { joined, type StepLink, timeOf } from "./parts.ts";

const VERDICTS = {
  "in-force": html`<span class="tag fresh">kept</span>`,
  undone: html`<span class="tag blocked">undone</span>`,
  edited: html`<span class="tag stale">applied, and edited since</span>`,
  // All that is known of a patch whose changes were not stored.
  kept: html`<span class="tag maybe">was applied</span>`,
  proven: html`<span class="tag maybe">passed, not applied</span>`,
  rejected: html`<span class="tag failed">rejected</span>`,
  error: html`<span class="tag stale">broke off</span>`,
};

/** `id` is the step in whose panel it stands: the one that failed, or one that the patch changed. */
export function describePatch(patch: TriedPatch, id: string, link: StepLink): Markup {
  const { outcome, fate, changed, stepId, description, reason, detail, by, model, time, diff } = patch;
  const purpose = stepId !== id && html`, for the failure of ${link(stepId)}`;
  const elsewhere = changed.some((other) => other !== id) && html`. It changed ${joined(changed.map(link))}`;
  return html`<div class="patch"><p>${VERDICTS[fate ?? outcome]} ${description}</p>
${reason && html`<p>${reason}</p>`}${detail && html`<p><code>${detail}</code></p>`}
<p class="quiet">By ${by === "rule" ? "a rule" : (model ?? "a model")}${purpose}, ${timeOf(time)}${elsewhere}</p>${diff && listDiff(diff)}</div>`;
}
