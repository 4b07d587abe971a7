/**
 * Inside the sandbox a stack frame names its function by code id, not by step and line, so that stored values and output
 * do not depend on where the function stands. The token becomes `step:line:column` when a report is made.
 */
export const siteToken = (id: string, offset: number): string => `<esg:${id}:${offset}>`;

export const SITE_TOKEN = /<esg:([\w-]+):(-?\d+)>/g;
