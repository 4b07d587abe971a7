/** The walls around the sandbox process, weakest first: Node's permission model, and Linux namespaces around that. */
export const CONFINEMENT_LEVELS = ["permissions", "namespaces"] as const;

export type ConfinementLevel = (typeof CONFINEMENT_LEVELS)[number];

export interface Confinement {
  level: ConfinementLevel;
  /** Why the level is not "namespaces", and what to install or allow. */
  reason?: string;
}
