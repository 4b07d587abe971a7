/**
 * Inside the sandbox a stack frame names its function by code id, not by step and line, so that stored values and output
 * do not depend on where the function stands. The token becomes `step:line:column` when a report is made.
 */
export const siteToken = (id: string, offset: number): string => `<esg:${id}:${offset}>`;

export const SITE_TOKEN = /<esg:([\w-]+):(-?\d+)>/g;

const MODULE_SCRIPT = "esg-module:";

/** The name for a script of a module's, from which a stack frame can be told without knowing the script. */
export const scriptNameOf = (module: string): string => MODULE_SCRIPT + Buffer.from(module).toString("base64url");

export const moduleNameIn = (script: string): string | undefined =>
  script.startsWith(MODULE_SCRIPT)
    ? Buffer.from(script.slice(MODULE_SCRIPT.length), "base64url").toString()
    : undefined;
